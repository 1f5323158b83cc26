host_tests += files('rewrites_test.cpp')
gpu_tests += files('layouts_gpu_test.cpp', 'random_layers_gpu_test.cpp', 'rewrites_gpu_test.cpp')
slow_tests += files('huge_gpu_test.cpp')
