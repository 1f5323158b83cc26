host_tests += files('check_step_test.cpp', 'race_test.cpp', 'roofline_test.cpp')
gpu_tests += files('race_gpu_test.cpp')
