library_sources += files(
  'check_step.cpp',
  'device_stopwatch.cpp',
  'first_plan.cpp',
  'linked_step.cpp',
  'program.cpp',
  'self_check.cpp',
  
)
