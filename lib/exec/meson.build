library_sources += files(
  'linked_step.cpp',
  'program.cpp',
  'trial.cpp',
  'tuner.cpp',
)
