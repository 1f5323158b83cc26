# Optimised in every build type, since it looks at every byte of tensors of many gigabytes.
check_lib = static_library(
  'cudnnkit-check',
  files(
    'check_device.cpp',
    'check_host.cpp',
    'compare.cpp',
    'expect.cpp',
    'guarded_memory.cpp',
    'inspect.cpp',
    'judge.cpp',
    'replay.cpp',
    'route_memory.cpp',
    'tensors.cpp',
  ),
  cpp_pch: '../pch/common.hpp',
  dependencies: reference_dep,
  override_options: ['optimization=2'],
)
check_dep = declare_dependency(link_with: check_lib, dependencies: reference_dep)
