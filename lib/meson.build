cudnnkit_include = include_directories('../include', '.')
cudnnkit_private_deps = [
  nvrtc_dep,
  dependency('threads'),
  cpp.find_library('dl', required: false),
]
embed = [python, files('../build-support/embed.py'), '@OUTPUT@', '@INPUT@']

library_sources = []
foreach part : [
  'core',
  'driver',
  'backend',
  'engines',
  'ir',
  'graph',
  'ops',
  'glue',
  'cublas',
  'passes',
  'rewrite',
  'plan',
  'choose',
  'store',
  'reference',
  'check',
  'exec',
  'runtime',
]
  subdir(part)
endforeach

# Optimised in every build type, since it looks at every byte of tensors of many gigabytes.
checking_lib = static_library(
  'cudnnkit-checking',
  [reference_sources, checking_sources],
  cpp_pch: 'pch/common.hpp',
  include_directories: cudnnkit_include,
  dependencies: [cudnn_dep, cudart_dep, json_dep, cudnnkit_private_deps],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'],
  pic: true,
)

doc_path = get_option('prefix') / get_option('datadir') / 'doc' / 'cudnnkit'
cudnnkit_objects = static_library(
  'cudnnkit-objects',
  library_sources,
  objects: checking_lib.extract_all_objects(recursive: false),
  cpp_args: [
    '-DCUDNNKIT_VERSION="@0@"'.format(meson.project_version()),
    '-DCUDNNKIT_DOC_DIR="@0@"'.format(doc_path),
  ],
  cpp_pch: 'pch/common.hpp',
  include_directories: cudnnkit_include,
  dependencies: [cudnn_dep, cudart_dep, json_dep, cudnnkit_private_deps],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

# The library with its internals, for the tool, the tests and the benchmark.
internals_dep = declare_dependency(
  link_with: cudnnkit_objects,
  include_directories: cudnnkit_include,
  dependencies: [cudnn_dep, cudart_dep, json_dep, cudnnkit_private_deps],
)

if build_tool
  subdir('route_check')
  route_check_lib = static_library(
    'cudnnkit-route-check',
    route_check_sources,
    cpp_pch: 'pch/common.hpp',
    dependencies: internals_dep,
    override_options: ['optimization=2'],
  )
  check_dep = declare_dependency(link_with: route_check_lib, dependencies: internals_dep)
  subdir('generator')
  subdir('tool')
  cudnnkit_tool = executable(
    'cudnnkit',
    tool_main,
    dependencies: tool_dep,
    install: true,
    install_rpath: install_rpath,
  )
endif
