host_tests += files('store_test.cpp')
gpu_tests += files('cache_gpu_test.cpp')
