library_sources += files(
  'axes.cpp',
  'compile.cpp',
  'generate.cpp',
  'kernel_writer.cpp',
  'loaded_glue.cpp',
  'pointwise_kernel.cpp',
  'pool_kernel.cpp',
  'reduce_kernel.cpp',
  'tiling.cpp',
)

kernels = files('elements.cu', 'modes.cu', 'pointwise.cu', 'pool.cu', 'reduce.cu')
library_sources += custom_target(input: kernels, output: 'kernels.inc', command: embed)
