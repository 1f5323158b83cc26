host_tests += files('checker_test.cpp', 'replay_test.cpp')
gpu_tests += files('checker_gpu_test.cpp')

generator_dep = declare_dependency(
  link_with: static_library(
    'graph-generator',
    files(
      'draft.cpp',
      'random_builders.cpp',
      'random_graph.cpp',
      'random_layers.cpp',
      'random_movement.cpp',
      'random_pointwise.cpp',
      'random_windows.cpp',
    ),
    cpp_pch: '../../lib/pch/common.hpp',
    dependencies: tool_dep,
    override_options: ['optimization=0'],
  ),
  include_directories: include_directories('..'),
  dependencies: tool_dep,
)

generator_test = executable(
  'generator_test',
  files('../support/host_main.cpp', '../support/runner.cpp', 'generator_test.cpp', 'operators_test.cpp'),
  cpp_args: test_dir_argument,
  dependencies: [generator_dep, doctest_dep],
  override_options: ['optimization=0'],
)
test('check/generator_test', generator_test, suite: 'host', timeout: 600)

random_graphs = executable(
  'random_graphs',
  files('describe.cpp', 'random_graphs.cpp'),
  dependencies: [generator_dep, cli11_dep],
  override_options: ['optimization=0'],
)
foreach name, arguments : {
  'p100': ['--gpu', 'p100', '--first', '1'],
  'v100': ['--gpu', 'v100', '--first', '1001'],
  'v100_narrow': ['--gpu', 'v100', '--first', '2001', '--narrow'],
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
