library_sources += files(
  'axes.cpp',
  'block_product.cpp',
  'compile.cpp',
  'instructions.cpp',
  'kernel_writer.cpp',
  'loaded_glue.cpp',
  'pointwise_kernel.cpp',
  'problem_writer.cpp',
  'row_kernel.cpp',
  'row_team.cpp',
  'tiling.cpp',
)

kernels = operator_kernels + files(
  'block_product.cu',
  'elements.cu',
  'modes.cu',
  'pointwise.cu',
  'rows.cu',
  'tensor_cores.cu',
)
library_sources += custom_target(input: kernels, output: 'kernels.inc', command: embed)
