host_tests += files('default_store_test.cpp', 'store_test.cpp')
gpu_tests += files('cache_gpu_test.cpp')
