host_tests += files('case_of_region_test.cpp', 'first_fit_test.cpp', 'policy_test.cpp')
gpu_tests += files(
  'every_engine_gpu_test.cpp',
  'known_faults_gpu_test.cpp',
  'self_check_gpu_test.cpp',
  'unaided_self_check_gpu_test.cpp',
)
