host_tests += files(
  'cudnn_log_test.cpp',
  'status_test.cpp',
  'versions_test.cpp',
)
