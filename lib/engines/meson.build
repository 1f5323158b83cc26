library_sources += files(
  'attention_facts.cpp',
  'engine_rules.cpp',
  'engine_search.cpp',
  'engine_speed.cpp',
  'graph_facts.cpp',
  'known_faults.cpp',
  'product_time.cpp',
  'requirements.cpp',
  'workload.cpp',
)
