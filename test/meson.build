# Each folder adds doctest sources to these. A program of its own goes in `gpu_programs`.
host_tests = []
gpu_tests = []
slow_tests = []  # These need a GPU too, and run one at a time.
gpu_programs = {}
test_dir_argument = '-DCUDNNKIT_TEST_DIR="@0@"'.format(meson.current_source_dir())
gpu_env = get_option('require_gpu') ? {'CUDNNKIT_REQUIRE_GPU': '1'} : {}

foreach part : [
  'core',
  'backend',
  'engines',
  'graph',
  'passes',
  'rewrite',
  'glue',
  'plan',
  'choose',
  'store',
  'runtime',
  'reference',
  'answers',
  'routes',
  'check',
  'tool',
  'robustness',
  'release',
  'driver',
  'debugging',
]
  subdir(part)
endforeach

test_dep = declare_dependency(
  compile_args: test_dir_argument,
  include_directories: include_directories('.'),
  dependencies: [tool_dep, doctest_dep],
)
# The work is done in the library, so optimising the tests would only slow the build.
quick_build = ['optimization=0']
test_support = static_library(
  'test-support',
  'support/answers.cpp',
  'support/runner.cpp',
  '../examples/applications/resnet/network.cpp',
  catalogue,
  dependencies: test_dep,
  override_options: quick_build,
)

# These start first, so that a run does not end by waiting for them.
long_tests = [
  'attention_test',
  'operators_test',
  'random_layers_gpu_test',
  'samples_gpu_test',
  'tensor_cores_test',
  'unaided_self_check_gpu_test',
]
foreach suite, sources : {'host': host_tests, 'gpu': gpu_tests, 'slow': slow_tests}
  runner = executable(
    suite + '_tests',
    suite == 'host' ? 'support/host_main.cpp' : 'support/gpu_main.cpp',
    sources,
    cpp_pch: 'pch/tests.hpp',
    link_with: test_support,
    dependencies: test_dep,
    override_options: quick_build,
  )
  if suite == 'gpu'
    test(
      'answers/products_gpu_test with NVIDIA_TF32_OVERRIDE',
      runner,
      args: '--test-case=an exact f32 product*',
      suite: suite,
      env: gpu_env + {'NVIDIA_TF32_OVERRIDE': '1'},
      timeout: 600,
    )
  endif
  # One test for each file, so that they run side by side and a GPU fault spoils only its own.
  foreach source : sources
    folder = fs.name(fs.parent(source))
    test(
      folder / fs.stem(source),
      runner,
      args: '--source-file=*/@0@/@1@'.format(folder, fs.name(source)),
      suite: suite,
      env: gpu_env,
      is_parallel: suite != 'slow',
      priority: fs.stem(source) in long_tests ? 2 : 0,
      timeout: suite == 'slow' ? 3600 : 600,
    )
  endforeach
endforeach

# The host tests that start threads, for a build with ThreadSanitizer.
executable(
  'thread_tests',
  'support/host_main.cpp',
  'glue/parallel_test.cpp',
  'robustness/planning_threads_test.cpp',
  'store/store_test.cpp',
  link_with: test_support,
  dependencies: test_dep,
  override_options: quick_build,
  build_by_default: false,
)

foreach name, sources : gpu_programs
  program = executable(
    name,
    sources,
    link_with: test_support,
    dependencies: test_dep,
    override_options: quick_build,
  )
  test(name, program, suite: 'gpu', env: gpu_env, timeout: 600)
endforeach

if get_option('fuzzer')
  executable(
    'fuzz_case_line',
    'tool/fuzz_case_line.cpp',
    dependencies: tool_dep,
    link_args: '-fsanitize=fuzzer',
  )
endif

# Tests neither read nor fill the user's own store.
no_store = {'CUDNNKIT_CACHE': 'off'}
add_test_setup('default', exclude_suites: ['slow', 'pytorch'], env: no_store, is_default: true)
add_test_setup('everything', env: no_store)
foreach card : ['p100', 'v100', 't4']
  add_test_setup(
    card,
    exclude_suites: ['host', 'stand-in', 'slow', 'pytorch'],
    env: no_store + {'CUDNNKIT_ROUTE_FOR': card},
  )
endforeach

if get_option('python')
  subdir('python')
  subdir('oracle')
endif
