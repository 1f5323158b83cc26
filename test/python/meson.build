package_env = {'PYTHONPATH': python_path}
test(
  'python/graphs',
  interpreter,
  args: ['-B', files('test_graphs.py')],
  depends: [native_module, package_init],
  env: package_env,
  suite: 'host',
)
test(
  'python/runs',
  interpreter,
  args: ['-B', files('test_runs.py')],
  depends: [native_module, package_init],
  env: package_env,
  suite: 'pytorch',
  timeout: 300,
)
