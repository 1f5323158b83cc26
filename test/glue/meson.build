host_tests += files('attention_kernels_test.cpp', 'compile_test.cpp', 'generate_test.cpp', 'parallel_test.cpp')
gpu_tests += files('graphs_test.cpp', 'kernels_test.cpp')
