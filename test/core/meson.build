host_tests += files(
  'cache_parts_test.cpp',
  'device_profile_test.cpp',
  'footprint_test.cpp',
  'numbers_test.cpp',
  'rules_test.cpp',
  'strides_test.cpp',
  'text_test.cpp',
)
