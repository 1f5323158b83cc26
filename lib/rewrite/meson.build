# Every strategy, in the order in which the search tries them. Each is defined in NAME.cpp here,
# except for `glue` and `engine`, which run a region as it is.
strategies = [
  'skip_empty',
  'relabel_matmul',
  'lift_conv',
  'split_unfusable',
  'flatten_batch',
  'multiply_once',
  'split_batch',
  'widen_missing_type',
  'repack_filter',
  'stage_reduction',
  'find_maxima_once',
  'split_long_sum',
  'split_tf32',
  'convolve_directly',
  'repair_groups',
  'pad_groups',
  'conv_as_matmul',
  'use_cublas',
  'sum_in_f32',
  'fold_blend',
  'order_epilogue',
  'glue',
  'engine',
  'split_images',
  'pad_matmul',
  'unfold_image',
  'fold_patches',
  'matmul_as_conv',
  'split_after_prefix',
  'pad_explicitly',
  'change_layout',
  'round_result',
  'split_after_head',
  'widen',
  'widen_bytes',
  'fold_large_scaling',
  'split_depth',
]

strategy_entries = []
foreach name : strategies
  if name in ['glue', 'engine']
    strategy_entries += 'LAUNCH(@0@)'.format(name)
  else
    strategy_entries += 'REWRITE(@0@)'.format(name)
    library_sources += files(name + '.cpp')
  endif
endforeach
library_sources += files('blend.cpp', 'cuts.cpp', 'staging.cpp')

configure_file(
  input: 'order.hpp.in',
  output: 'order.hpp',
  configuration: {'ENTRIES': ' '.join(strategy_entries)},
)
