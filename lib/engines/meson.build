library_sources += files(
  'engine_rules.cpp',
  'engine_search.cpp',
  'first_plan.cpp',
  'graph_facts.cpp',
  'known_faults.cpp',
)
