host_tests += files(
  'builders_test.cpp',
  'descriptor_test.cpp',
  'variant_pack_test.cpp',
)
gpu_tests += files(
  'conv_gpu_test.cpp',
  'engines_gpu_test.cpp',
  'matmul_gpu_test.cpp',
  'pointwise_gpu_test.cpp',
  'reduce_pool_gpu_test.cpp',
)
slow_tests += files('operand_order_gpu_test.cpp')
