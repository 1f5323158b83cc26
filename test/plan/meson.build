host_tests += files('policy_test.cpp', 'store_test.cpp')
gpu_tests += files('cache_gpu_test.cpp', 'every_engine_gpu_test.cpp', 'known_faults_gpu_test.cpp')
