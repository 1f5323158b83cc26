catalogue = files(
  'catalogue_attention.cpp',
  'catalogue_newer.cpp',
  'catalogue_norms.cpp',
  'catalogue_other.cpp',
)

host_tests += files(
  'builders_test.cpp',
  'coverage_test.cpp',
  'descriptor_test.cpp',
  'fallback_test.cpp',
  'refusals_test.cpp',
  'variant_pack_test.cpp',
)
gpu_tests += files(
  'attention_gpu_test.cpp',
  'conv_gpu_test.cpp',
  'engines_gpu_test.cpp',
  'matmul_gpu_test.cpp',
  'plans_gpu_test.cpp',
  'pointwise_gpu_test.cpp',
  'rare_gpu_test.cpp',
  'reduce_pool_gpu_test.cpp',
  'samples_gpu_test.cpp',
  'sound_gpu_test.cpp',
)
slow_tests += files('operand_order_gpu_test.cpp')
