library_sources += files(
  'assemble.cpp',
  'engine_finder.cpp',
  'first_fit.cpp',
  'fit_for_cudnn.cpp',
  'memory.cpp',
  'planner.cpp',
  'remedy.cpp',
  'report.cpp',
  'search.cpp',
  'tidy_strides.cpp',
  'to_backend.cpp',
  'warnings.cpp',
)
