# Every operator, with its class. Each has NAME.hpp and NAME.cpp here, perhaps NAME.cu, and its
# definition in ../reference/ops/NAME.cpp.
operators = {
  'arg_extreme': 'ArgExtreme',
  'attention': 'AttentionPass',
  'attention_kernel': 'AttentionKernel',
  'cast': 'Cast',
  'concat': 'Concat',
  'conv': 'Convolution',
  'dequantize': 'Dequantize',
  'dropout': 'DropoutMask',
  'encode': 'Encode',
  'f16_scaling': 'F16Scaling',
  'gather': 'Gather',
  'grouped_matmul': 'GroupedMatmul',
  'index_sort': 'IndexSort',
  'matmul': 'Matmul',
  'norm': 'Normalization',
  'norm_backward': 'NormGradient',
  'packed_matmul': 'PackedMatmul',
  'pad': 'Pad',
  'pointwise': 'Elementwise',
  'pool': 'Pooling',
  'ragged': 'Ragged',
  'reduce': 'Reduction',
  'reshape': 'Reshape',
  'resize': 'Resizing',
  'scatter': 'Scatter',
  'slice': 'Slice',
  'softmax': 'Softmax',
  'sorted_sums': 'SortedSums',
  'store': 'Store',
  'subgraph': 'Subgraph',
  'tf32_part': 'Tf32Part',
  'transpose': 'Transpose',
  'unfold': 'Unfold',
  'wgrad_parts': 'WgradParts',
}

operator_kernels = files(
  'attention_backward.cu',
  'attention_decode.cu',
  'attention_forward.cu',
  'attention_scores.cu',
  'attention_tiles.cu',
  'codes.cu',
)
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

library_sources += files(
  'attention_blocks.cpp',
  'attention_fused.cpp',
  'attention_in_kernels.cpp',
  'attention_pages.cpp',
  'attention_scaling.cpp',
  'attention_schedule.cpp',
  'attention_visibility.cpp',
  'conv_kernel.cpp',
  'decompose_attention.cpp',
  'decompose_memory.cpp',
  'decompose_movement.cpp',
  'decompose_norms.cpp',
  'decompose_scores.cpp',
  'decompose_windows.cpp',
  'decomposition.cpp',
  'image_kernel.cpp',
  'indices.cpp',
  'inputs.cpp',
  'matmul_kernel.cpp',
  'norm_rules.cpp',
  'parts.cpp',
  'registry.cpp',
  'rope.cpp',
  'whole_numbers.cpp',
)
configure_file(
  input: 'all.hpp.in',
  output: 'all.hpp',
  configuration: {'INCLUDES': '\n'.join(operator_includes), 'ENTRIES': ' '.join(operator_entries)},
)
