library_sources += files(
  'assign_layouts.cpp',
  'assign_types.cpp',
  'choose_layouts.cpp',
  'fold_constants.cpp',
  'fold_scales.cpp',
  'fuse.cpp',
  'keep_whole.cpp',
  'narrow_stores.cpp',
  'prune.cpp',
  'rounding.cpp',
  'run_passes.cpp',
  'share_repeats.cpp',
)
