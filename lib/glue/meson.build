library_sources += files(
  'axes.cpp',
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

kernels = files('elements.cu', 'modes.cu', 'pointwise.cu', 'rows.cu', 'tensor_cores.cu') + operator_kernels
library_sources += custom_target(input: kernels, output: 'kernels.inc', command: embed)
