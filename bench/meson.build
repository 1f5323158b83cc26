bench_sources = files(
  'arena.cpp',
  'child_processes.cpp',
  'copy_contender.cpp',
  'cudnn_contenders.cpp',
  'library_contenders.cpp',
  'main.cpp',
  'problem.cpp',
  'race.cpp',
  'results.cpp',
  'single_graph.cpp',
  'targets.cpp',
  'timing.cpp',
)

# The compiler comes last in its command, after any cache such as ccache.
compile_cost = ['python3', meson.current_source_dir() / 'compile_cost.py', cpp.cmd_array()[-1]]
foreach folder : nvidia_include_dirs
  compile_cost += '-isystem' + folder
endforeach
bench_args = ['-DCUDNNKIT_COMPILE_COST_COMMAND="@0@"'.format('","'.join(compile_cost))]

if cublas_dep.found()
  bench_sources += files('cublas_contender.cpp')
  bench_args += '-DCUDNNKIT_BENCH_CUBLAS'
else
  message('cuBLAS was not found, so the benchmarks leave out that baseline.')
endif
if get_option('frontend_include') != ''
  bench_sources += files('frontend_contender.cpp')
  bench_args += ['-DCUDNNKIT_BENCH_FRONTEND', '-isystem' + get_option('frontend_include')]
endif

executable(
  'cudnnkit-bench',
  bench_sources,
  cpp_args: bench_args,
  dependencies: [tool_dep, cli11_dep, cublas_dep],
  build_by_default: false,
)

executable(
  'cudnnkit-resnet-bench',
  files('../examples/11_resnet/network.cpp', '../examples/support/safetensors.cpp', 'resnet.cpp'),
  dependencies: [internals_dep, cli11_dep],
  build_by_default: false,
)

executable(
  'cudnnkit-layers-bench',
  files('../examples/15_llama/model.cpp', '../examples/15_llama/quantize.cpp'),
  files('convnet_graphs.cpp', 'layer_graphs.cpp', 'layers.cpp', 'model_graphs.cpp', 'timing.cpp'),
  dependencies: [tool_dep, cli11_dep],
  build_by_default: false,
)
