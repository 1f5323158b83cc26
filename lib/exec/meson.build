library_sources += files(
  'first_plan.cpp',
  'linked_step.cpp',
  'program.cpp',
  'self_check.cpp',
  'trial.cpp',
  'tuner.cpp',
)
