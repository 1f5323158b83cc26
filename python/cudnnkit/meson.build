# NVIDIA's wheels lie beside the package. PyTorch loads the same files.
wheel_folders = []
foreach wheel : ['cudnn', 'cu13', 'cuda_runtime', 'cuda_nvrtc', 'cublas']
  wheel_folders += '$ORIGIN/../nvidia' / wheel / 'lib'
endforeach

native_module = interpreter.extension_module(
  '_native',
  [native_sources, docstrings],
  include_directories: include_directories('..'),
  dependencies: [internals_dep, nanobind_headers],
  link_with: nanobind_lib,
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-rpath,' + ':'.join(wheel_folders)],
  subdir: 'cudnnkit',
  install: true,
  install_tag: 'python-runtime',
)

interpreter.install_sources('__init__.py', 'py.typed', subdir: 'cudnnkit', install_tag: 'python-runtime')
package_init = fs.copyfile('__init__.py')

stubs = custom_target(
  output: '_native.pyi',
  command: [
    interpreter, '-B', '-m', 'nanobind.stubgen', '--quiet',
    '-i', python_path, '-m', 'cudnnkit._native', '-o', '@OUTPUT@',
  ],
  depends: [native_module, package_init],
  install: true,
  install_dir: interpreter.get_install_dir() / 'cudnnkit',
  install_tag: 'python-runtime',
)
