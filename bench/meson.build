bench_sources = files(
  'arena.cpp',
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

bench_args = []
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
