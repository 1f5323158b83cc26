host_tests += files('installation_test.cpp', 'overlaps_test.cpp')
gpu_tests += files(
  'capture_gpu_test.cpp',
  'changing_sizes_gpu_test.cpp',
  'constants_gpu_test.cpp',
  'cuda_context_gpu_test.cpp',
  'indices_gpu_test.cpp',
  'large_graph_gpu_test.cpp',
  'recorded_runs_gpu_test.cpp',
  'rehearsal_gpu_test.cpp',
  'run_gpu_test.cpp',
)
