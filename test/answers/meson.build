# Each runs in both suites: see support/answers.hpp.
answers = files(
  'attention_test.cpp',
  'builders_test.cpp',
  'integers_test.cpp',
  'layers_test.cpp',
  'quantized_test.cpp',
  'roundings_test.cpp',
  'transformer_test.cpp',
)
host_tests += answers
gpu_tests += answers + files('products_gpu_test.cpp')
