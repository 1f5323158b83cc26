example_env = {'CUDNNKIT_CACHE': 'off'}
example_env += get_option('require_gpu') ? {'CUDNNKIT_REQUIRE_GPU': '1'} : {}

foreach name : [
  '00_quick_start',
  '01_matmul_builders',
  '02_matmul_one_call',
  '03_matmul_on_v100',
  '04_convolution',
  '05_fusion',
  '06_engines_and_tuning',
  '07_gradients',
  '08_existing_program',
  '12_matmul_raw',
  '13_fusion_builders',
  '14_builders_on_v100',
  '16_serving',
]
  example = executable(name, name + '.cpp', dependencies: cudnnkit_dep)
  test(name, example, suite: 'gpu', env: example_env, timeout: 300)
endforeach

if zlib_dep.found() and cli11_dep.found()
  subdir('09_mnist')
else
  message('The MNIST example needs zlib and CLI11, and is left out.')
endif

if cli11_dep.found()
  subdir('11_resnet')
  subdir('15_llama')
else
  message('The ResNet and Llama examples need CLI11, and are left out.')
endif

# PyTorch compiles the extension when the test runs, so the build does not need PyTorch.
test(
  '10_pytorch',
  python,
  args: [
    files('10_pytorch/run_tests.py'),
    cudnnkit_lib,
    '--build-directory',
    meson.current_build_dir() / '10_pytorch',
  ],
  suite: 'pytorch',
  env: example_env,
  timeout: 600,
)
