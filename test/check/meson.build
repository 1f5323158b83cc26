host_tests += files('checker_test.cpp', 'replay_test.cpp')
gpu_tests += files('checker_gpu_test.cpp')

generator_dep = declare_dependency(
  link_with: static_library(
    'graph-generator',
    files('draft.cpp', 'random_graph.cpp', 'random_pointwise.cpp', 'random_windows.cpp'),
    dependencies: tool_dep,
    override_options: ['optimization=0'],
  ),
  include_directories: include_directories('..'),
  dependencies: tool_dep,
)

generator_test = executable(
  'generator_test',
  files('../support/host_main.cpp', '../support/runner.cpp', 'generator_test.cpp'),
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
foreach card, first : {'p100': '1', 'v100': '1001'}
  test(
    'check/random_graphs_' + card,
    random_graphs,
    args: ['--host', '--gpu', card, '--first', first, '--count', '300'],
    suite: 'host',
    timeout: 600,
  )
endforeach
test(
  'check/random_graphs',
  random_graphs,
  args: ['--count', '25'],
  suite: 'gpu',
  env: gpu_env,
  timeout: 600,
)
