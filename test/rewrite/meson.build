host_tests += files('forced_test.cpp', 'rewrites_test.cpp', 'scaling_test.cpp')
gpu_tests += files(
  'forced_test.cpp',
  'fused_matmul_gpu_test.cpp',
  'layouts_gpu_test.cpp',
  'random_layers_gpu_test.cpp',
  'rewrites_gpu_test.cpp',
  'scaling_test.cpp',
)
slow_tests += files('huge_gpu_test.cpp')
