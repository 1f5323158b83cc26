# It includes the library's own headers, so that gdb knows their types in a release build too.
debugged = executable(
  'debugged',
  'debugged.cpp',
  cpp_args: cpp.get_supported_arguments('-g', '-fno-eliminate-unused-debug-types', '-fstandalone-debug'),
  dependencies: internals_dep,
  override_options: ['optimization=0', 'debug=true'],
)
nvtx_reader = shared_module(
  'nvtx_reader',
  'nvtx_reader.cpp',
  dependencies: cudart_dep.partial_dependency(compile_args: true),
)
foreach name, entry : {
  'printers': ['host', [debugged]],
  'log_of_calls': ['host', [debugged]],
  'log_of_routes': ['host', [cudnnkit_tool, 'explain', '--gpu', 'v100']],
  'log_of_routes on the card': ['gpu', [cudnnkit_tool, 'check']],
  'nvtx': ['gpu', [cudnnkit_tool, nvtx_reader]],
}
  test(
    'debugging/' + name,
    python,
    args: ['-B', files('test_debugging.py'), name.split()[0], entry[1]],
    suite: entry[0],
    env: gpu_env,
    timeout: 600,
  )
endforeach
gpu_tests += files('non_finite_gpu_test.cpp')
