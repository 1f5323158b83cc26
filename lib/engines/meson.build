library_sources += files(
  'attention_facts.cpp',
  'engine.cpp',
  'engine_rules.cpp',
  'engine_search.cpp',
  
  'execute.cpp',
  'execution_plan.cpp',
  'graph_facts.cpp',
  'known_faults.cpp',
  'pack_layout.cpp',
  'plan_json.cpp',
  
  'requirements.cpp',
  'roofline.cpp',
  'variant_pack.cpp',
  
)
