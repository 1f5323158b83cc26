host_tests += files('checker_test.cpp', 'generator_test.cpp', 'operators_test.cpp', 'replay_test.cpp')
gpu_tests += files('checker_gpu_test.cpp')

random_graphs = executable(
  'random_graphs',
  'random_graphs.cpp',
  include_directories: '..',
  dependencies: [tool_dep, cli11_dep, doctest_dep],
  cpp_args: '-DDOCTEST_CONFIG_DISABLE',
  override_options: ['optimization=0'],
)
foreach name, arguments : {
  'p100': ['--gpu', 'p100', '--first', '1'],
  'v100': ['--gpu', 'v100', '--first', '1001'],
  'v100_narrow': ['--gpu', 'v100', '--first', '2001', '--narrow'],
  't4_lean': ['--gpu', 't4', '--first', '3001', '--lean'],
  'p100_builders': ['--gpu', 'p100', '--first', '1', '--builders'],
  'v100_builders': ['--gpu', 'v100', '--first', '1001', '--builders'],
  't4_builders': ['--gpu', 't4', '--first', '2001', '--builders'],
}
  test(
    'check/random_graphs_' + name,
    random_graphs,
    args: ['--host', '--count', '200', arguments],
    suite: 'host',
    timeout: 600,
  )
endforeach
foreach name, arguments : {
  '': [],
  '_narrow': ['--first', '101', '--narrow'],
  '_builders': ['--builders'],
  '_lean': ['--first', '301', '--lean'],
  '_first_plan': ['--first', '201', '--builders', '--first-plan'],
  '_self_check': ['--first', '201', '--self-check'],
  '_builders_v100': ['--first', '101', '--builders', '--gpu', 'v100'],
}
  test(
    'check/random_graphs' + name,
    random_graphs,
    args: ['--count', '25', arguments],
    suite: 'gpu',
    env: gpu_env,
    timeout: 600,
  )
endforeach
