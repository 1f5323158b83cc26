reference_sources = files(
  'definition.cpp',
  'evaluation.cpp',
  'limits.cpp',
  'parallel.cpp',
  'pointwise_noise.cpp',
  'pointwise_value.cpp',
  'sum.cpp',
)
foreach name : operators.keys()
  reference_sources += files('ops' / name + '.cpp')
endforeach

# Optimised in every build type, since the tests spend most of their time here.
reference_lib = static_library(
  'cudnnkit-reference',
  reference_sources,
  cpp_pch: '../pch/common.hpp',
  dependencies: internals_dep,
  override_options: ['optimization=2'],
)
reference_dep = declare_dependency(link_with: reference_lib, dependencies: internals_dep)
