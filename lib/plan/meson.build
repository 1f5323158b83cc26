library_sources += files(
  'assemble.cpp',
  'case_of_region.cpp',
  'first_fit.cpp',
  'fit_for_cudnn.cpp',
  'launches.cpp',
  'memory.cpp',
  'report.cpp',
  'tidy_strides.cpp',
  'to_backend.cpp',
  'warnings.cpp',
)
