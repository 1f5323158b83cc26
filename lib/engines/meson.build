library_sources += files(
  'attention_facts.cpp',
  'engine_rules.cpp',
  'engine_search.cpp',
  'first_plan.cpp',
  'graph_facts.cpp',
  'known_faults.cpp',
  'requirements.cpp',
)
