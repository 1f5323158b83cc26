# Installs the files by which pkg-config and CMake find the library.

is_static = get_option('default_library') == 'static'

# The public headers expose cuDNN and CUDA runtime types, so users link those too.
public_args = nvidia_run_path_args + nvidia['cudnn'] + nvidia['cudart']
private_args = nvidia['nvrtc'] + nvidia_preload_args + ['-pthread', '-ldl']
link_args = public_args + (is_static ? private_args : [])

cflags = []
foreach folder : nvidia_include_dirs
  cflags += '-I' + folder
endforeach

# Flags, not the target: from a target Meson would also require the private header-only packages.
import('pkgconfig').generate(
  name: 'cudnnkit',
  description: 'Builders, graphs and fallbacks over the cuDNN backend API',
  extra_cflags: cflags,
  libraries: ['-L${libdir}', '-lcudnnkit'] + link_args,
  libraries_private: is_static ? [] : private_args,
)

cmake_values = {
  'version': meson.project_version(),
  'libdir': get_option('prefix') / get_option('libdir'),
  'includedir': get_option('prefix') / get_option('includedir'),
  'kind': is_static ? 'STATIC' : 'SHARED',
  'file': is_static ? 'libcudnnkit.a' : 'libcudnnkit.so.' + meson.project_version(),
  'nvidia_include_dirs': ';'.join(nvidia_include_dirs),
  'link_args': ';'.join(link_args),
}
foreach name : ['cudnnkit-config.cmake', 'cudnnkit-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake' / 'cudnnkit',
  )
endforeach
