# Defines cudnn_dep, cudart_dep, nvrtc_dep, cublas_dep and cudnn_include_dir, and for the package
# files nvidia, nvidia_include_dirs and nvidia_run_path_args.

search = run_command(
  python,
  '-B',
  files('../nvidia_flags.py'),
  '--cudnn-root=' + get_option('cudnn_root'),
  '--cuda-root=' + get_option('cudatoolkit_root'),
  get_option('python') ? '--packages=' + site_packages : [],
  check: false,
)
if search.returncode() != 0
  error(search.stderr().strip())
endif

# Each key maps to a list of values.
nvidia = {}
foreach line : search.stdout().strip().split('\n')
  key = line.split('=')[0]
  nvidia += {key: nvidia.get(key, []) + [('\n' + line).replace('\n' + key + '=', '')]}
endforeach
foreach text : nvidia.get('warnings', [])
  warning(text)
endforeach

cudnn_include_dir = nvidia['cudnn_include_dir'][0]
nvidia_include_dirs = nvidia.get('include_dirs', [])

# Every dependency carries all the search paths, so their order does not depend on a target's.
include_args = []
foreach folder : nvidia_include_dirs
  include_args += '-isystem' + folder
endforeach
nvidia_run_path_args = []
foreach folder : nvidia.get('run_path', [])
  nvidia_run_path_args += '-Wl,-rpath,' + folder
endforeach
search_paths = declare_dependency(compile_args: include_args, link_args: nvidia_run_path_args)

# One argument each, since build systems reorder separate ones.
nvidia_preload_args = []
foreach path : nvidia.get('preloads', [])
  nvidia_preload_args += '-Wl,--push-state,--no-as-needed,@0@,--pop-state'.format(path)
endforeach

cudart_dep = declare_dependency(
  dependencies: search_paths,
  link_args: nvidia['cudart'],
  version: nvidia['cuda_version'][0],
)
nvrtc_dep = declare_dependency(
  dependencies: search_paths,
  link_args: nvidia['nvrtc'] + nvidia_preload_args,
  version: nvidia['cuda_version'][0],
)
cudnn_dep = declare_dependency(
  dependencies: search_paths,
  link_args: nvidia['cudnn'] + nvidia_preload_args,
  version: nvidia['cudnn_version'][0],
)
cublas_dep = dependency('', required: false)
if 'cublas' in nvidia
  cublas_dep = declare_dependency(dependencies: search_paths, link_args: nvidia['cublas'])
endif

# Include flags from the environment, or a toolkit's own cuDNN, can come before the chosen one.
wanted = cudnn_dep.version().split('.')
if not cpp.compiles(
  '''#include <cudnn.h>
  static_assert(CUDNN_MAJOR == @0@ && CUDNN_MINOR == @1@, "another cuDNN comes first");
  '''.format(wanted[0], wanted[1]),
  args: include_args,
  name: 'cudnn.h is version ' + cudnn_dep.version(),
)
  error(
    'The compiler does not reach the cuDNN @0@ in @1@:'.format(cudnn_dep.version(), cudnn_include_dir),
    'another cudnn.h comes first, or this one does not compile (see meson-log.txt).',
    'Check CPATH and CXXFLAGS, or pass a cudatoolkit_root that holds no cuDNN of its own.',
  )
endif

summary(
  {
    'cuDNN': '@0@, @1@'.format(cudnn_dep.version(), nvidia['cudnn'][0]),
    'CUDA': '@0@, @1@'.format(cudart_dep.version(), nvidia['cudart'][0]),
  },
)
