host_tests += files(
  'cudnn_log_test.cpp',
  'status_test.cpp',
  'versions_test.cpp',
)
# For the tests that set it, this folder comes first in LD_LIBRARY_PATH, so they never see a GPU.
stand_in_driver = shared_library(
  'cuda',
  'stand_in_driver.cpp',
  custom_target(
    output: 'refusing_functions.cpp',
    command: [python, files('refusing_functions.py'), '@OUTPUT@', nvidia_include_dirs, '/usr/include'],
  ),
  dependencies: cudart_dep.partial_dependency(compile_args: true),
  soversion: '1',
  override_options: ['optimization=0', 'b_sanitize=none'],
)
stand_in_env = environment()
stand_in_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir())

test(
  'driver/run_time_engines_test',
  executable(
    'run_time_engines_test',
    files('../support/host_main.cpp', '../support/runner.cpp', 'run_time_engines_test.cpp'),
    include_directories: include_directories('..'),
    dependencies: [tool_dep, doctest_dep],
    override_options: ['optimization=0'],
  ),
  depends: stand_in_driver,
  env: stand_in_env,
  suite: 'stand-in',
  timeout: 600,
)
