nanobind_search = run_command(
  interpreter,
  '-c',
  'import nanobind; print(nanobind.__path__[0], end="")',
  check: false,
)
if nanobind_search.returncode() != 0
  error('The Python package needs nanobind: pip install nanobind')
endif
nanobind_dir = nanobind_search.stdout()
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_dir / 'include',
    '-isystem' + nanobind_dir / 'ext/robin_map/include',
  ],
  dependencies: interpreter.dependency(include_type: 'system'),
)
nanobind_lib = static_library(
  'nanobind',
  nanobind_dir / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-DNDEBUG'],
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  override_options: ['warning_level=0', 'werror=false'],
  pic: true,
)

documented_headers = []
foreach name : [
  'attention', 'constants', 'context', 'conv', 'data_type', 'device_profile', 'doctor', 'error',
  'graph', 'layout', 'norm', 'operation_kind', 'plan', 'plan_cache', 'pointwise', 'policy', 'pool',
  'reduce', 'report', 'resize', 'value',
  'backend/attention', 'backend/attention_options', 'backend/attention_parts', 'backend/block_scale',
  'backend/data_movement', 'backend/engine', 'backend/execution_plan', 'backend/grouped_matmul',
  'backend/kernel_cache', 'backend/norms', 'backend/operation_graph', 'backend/operations',
  'backend/random', 'backend/resample', 'backend/target', 'backend/tensor', 'backend/variant_pack',
]
  documented_headers += files('../include/cudnnkit' / name + '.hpp')
endforeach
docstrings = custom_target(
  input: documented_headers,
  output: 'docstrings.inc',
  command: [python, '-B', files('../build-support/docstrings.py'), '@OUTPUT@', '@INPUT@'],
)

native_sources = files(
  'native/checks.cpp',
  'native/engine_builders.cpp',
  'native/graph.cpp',
  'native/holds.cpp',
  'native/module.cpp',
  'native/operation_builders.cpp',
  'native/options.cpp',
  'native/plans.cpp',
  'native/reports.cpp',
  'native/tensor_builders.cpp',
  'native/tensors.cpp',
)

# The package is built in a folder of its name, so that the tests can import it from here.
python_path = meson.current_build_dir()
subdir('cudnnkit')
