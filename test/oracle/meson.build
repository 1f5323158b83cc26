oracle_server = executable(
  'oracle_server',
  files('oracle_server.cpp', 'read_layers.cpp', 'read_problem.cpp'),
  include_directories: include_directories('..'),
  dependencies: [tool_dep, cli11_dep],
  override_options: ['optimization=0'],
)

foreach name, arguments : {
  'special values': ['--special'],
  'random graphs': ['--count', '200'],
  'attention': ['--count', '100', '--attention'],
  'every route': ['--count', '40', '--every-route'],
  'special values replayed for v100': ['--special', '--replay', 'v100'],
  'random graphs replayed for v100': ['--count', '300', '--replay', 'v100'],
}
  test(
    'oracle/' + name,
    python,
    args: ['-B', files('run_oracle.py'), oracle_server, arguments],
    suite: 'pytorch',
    env: gpu_env,
    timeout: 900,
  )
endforeach
