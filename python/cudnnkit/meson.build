native_module = interpreter.extension_module(
  '_native',
  [native_sources, docstrings],
  include_directories: include_directories('..'),
  dependencies: [tool_dep, nanobind_headers],
  link_with: nanobind_lib,
  link_args: '-Wl,--exclude-libs,ALL',
  subdir: 'cudnnkit',
  install: true,
  install_tag: 'python-runtime',
)
install_in_package = {
  'install': true,
  'install_dir': interpreter.get_install_dir() / 'cudnnkit',
  'install_tag': 'python-runtime',
}

package = [native_module]
foreach file : ['__init__.py', '__main__.py', 'backend.py', 'py.typed']
  package += fs.copyfile(file, kwargs: install_in_package)
endforeach
configure_file(
  input: '_libraries.py',
  output: '_libraries.py',
  configuration: {'CUDA_MAJOR': cudart_dep.version().split('.')[0]},
  kwargs: install_in_package,
)
subdir('torch')

custom_target(
  output: ['_native.pyi', 'backend.pyi'],
  command: [interpreter, '-B', files('../../build-support/stubs.py'), python_path],
  depends: package,
  kwargs: install_in_package,
)
