# Every operator, with its class. Each has NAME.hpp and NAME.cpp here, perhaps NAME.cu, and its
# definition in ../reference/ops/NAME.cpp.
operators = {
  'cast': 'Cast',
  'conv': 'Convolution',
  'matmul': 'Matmul',
  'pointwise': 'Elementwise',
  'pool': 'Pooling',
  'reduce': 'Reduction',
  'reshape': 'Reshape',
  'slice': 'Slice',
  'softmax': 'Softmax',
  'store': 'Store',
  'tf32_part': 'Tf32Part',
  'transpose': 'Transpose',
}

operator_kernels = []
operator_includes = []
operator_entries = []
foreach name, class : operators
  library_sources += files(name + '.cpp')
  if fs.exists(name + '.cu')
    operator_kernels += files(name + '.cu')
  endif
  operator_includes += '#include "ops/@0@.hpp"'.format(name)
  operator_entries += 'X(@0@)'.format(class)
endforeach

library_sources += files('registry.cpp')
configure_file(
  input: 'all.hpp.in',
  output: 'all.hpp',
  configuration: {'INCLUDES': '\n'.join(operator_includes), 'ENTRIES': ' '.join(operator_entries)},
)
