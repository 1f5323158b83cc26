host_tests += files(
  'planning_faults_test.cpp',
  'planning_threads_test.cpp',
)
gpu_tests += files(
  'endurance_gpu_test.cpp',
  'faults_gpu_test.cpp',
  'out_of_memory_gpu_test.cpp',
)
gpu_programs += {
  'clean_exit': files('clean_exit.cpp'),
  'launch_cost': files('../support/gpu_main.cpp', 'launch_cost.cpp'),
}
