# Random graphs, for `cudnnkit qualify` and the tests. Making one takes no time worth optimising.
generator_lib = static_library(
  'cudnnkit-generator',
  files(
    'describe.cpp',
    'draft.cpp',
    'random_builders.cpp',
    'random_graph.cpp',
    'random_layers.cpp',
    'random_movement.cpp',
    'random_patterns.cpp',
    'random_pointwise.cpp',
    'random_transformer.cpp',
  'random_weights.cpp',
    'random_windows.cpp',
  ),
  cpp_pch: '../pch/common.hpp',
  dependencies: internals_dep,
  override_options: ['optimization=0'],
)
