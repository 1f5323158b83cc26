host_tests += files('installation_test.cpp')
gpu_tests += files('run_gpu_test.cpp')
