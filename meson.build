project(
  'cudnnkit',
  'cpp',
  version: '0.3.0',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'cpp_std=c++17',
    'pkgconfig.relocatable=true',
    'warning_level=3',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
python = find_program('python3')
if get_option('python')
  interpreter = import('python').find_installation('python3', pure: false)
  site_packages = run_command(
    interpreter,
    '-c',
    'import sysconfig; print(sysconfig.get_path("platlib"), end="")',
    check: true,
  ).stdout()
endif

version_header = fs.read('include/cudnnkit/version.hpp')
foreach part, index : {'MAJOR': 0, 'MINOR': 1, 'PATCH': 2}
  definition = '_@0@ @1@\n'.format(part, meson.project_version().split('.')[index])
  assert(definition in version_header, 'version.hpp does not match the version of the project')
endforeach

top_level = not meson.is_subproject()
build_tool = get_option('tool').disable_auto_if(not top_level).allowed() or get_option('python')
build_examples = get_option('examples').disable_auto_if(not top_level).allowed()
tests_option = get_option('tests').require(build_tool, error_message: 'they need the tool')
build_tests = tests_option.disable_auto_if(not top_level).allowed()

# Without this, Clang instantiates the precompiled headers' templates again for each file.
add_project_arguments(cpp.get_supported_arguments('-fpch-instantiate-templates'), language: 'cpp')

if get_option('fuzzer')
  if cpp.get_id() != 'clang'
    error('The fuzzer needs Clang: configure a new build folder with CXX=clang++.')
  endif
  # The fuzzer steers by the coverage of the library, not only of its own file.
  add_project_arguments(
    '-fsanitize=fuzzer-no-link',
    '-fsanitize-coverage-allowlist=' + meson.current_source_dir() / 'test/tool/fuzzed_sources.txt',
    language: 'cpp',
  )
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

subdir('build-support/nvidia')
subdir('build-support/third-party')

install_rpath = ':'.join(nvidia.get('run_path', []))
subdir('lib')

# Before 1.0, each minor release may change the ABI.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]

exports = 'build-support/package/exports.map'
cudnnkit_lib = library(
  'cudnnkit',
  objects: cudnnkit_objects.extract_all_objects(recursive: true),
  dependencies: [cudnn_dep, cudart_dep, cudnnkit_private_deps],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / exports,
  link_depends: exports,
  version: meson.project_version(),
  soversion: abi_version,
  install: true,
  install_rpath: install_rpath,
)
cudnnkit_dep = declare_dependency(
  link_with: cudnnkit_lib,
  include_directories: include_directories('include'),
  dependencies: [cudnn_dep, cudart_dep],
)
meson.override_dependency('cudnnkit', cudnnkit_dep)

if top_level
  # ./run puts these folders before any others in LD_LIBRARY_PATH.
  configure_file(
    output: 'run-path',
    command: [python, '-c', 'import sys; print(sys.argv[1], end="")', install_rpath],
    capture: true,
  )

  subdir('build-support/package')
  install_subdir('include/cudnnkit', install_dir: get_option('includedir'))
  install_data('build-support/gdb/cudnnkit_printers.py', install_dir: get_option('datadir') / 'cudnnkit')
  doc_dir = get_option('datadir') / 'doc' / 'cudnnkit'
  # Side by side as in the checkout, so that the links between them hold.
  foreach folder : ['doc', 'examples']
    install_subdir(folder, install_dir: doc_dir, exclude_directories: '__pycache__')
  endforeach
endif

if get_option('python')
  subdir('python')
endif
if build_tests
  subdir('test')
endif
if build_examples
  subdir('examples')
endif
if build_tests
  subdir('bench')
endif
