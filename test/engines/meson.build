host_tests += files(
  'engine_rules_test.cpp',
  'engine_search_test.cpp',
  'first_plan_test.cpp',
  'graph_facts_test.cpp',
)
