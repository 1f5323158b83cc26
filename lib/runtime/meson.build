library_sources += files(
  'compile.cpp',
  'context.cpp',
  'context_state.cpp',
  'doctor.cpp',
  'executable.cpp',
  'installation.cpp',
  'lane.cpp',
  'one_call.cpp',
  'plan.cpp',
  'view.cpp',
)
