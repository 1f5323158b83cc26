host_tests += files('stored_plans_test.cpp')
gpu_tests += files('stored_plans_gpu_test.cpp')
