host_tests += files('first_fit_test.cpp', 'policy_test.cpp')
gpu_tests += files('every_engine_gpu_test.cpp', 'known_faults_gpu_test.cpp')
