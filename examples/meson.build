example_env = {'CUDNNKIT_CACHE': 'off'}
example_env += get_option('require_gpu') ? {'CUDNNKIT_REQUIRE_GPU': '1'} : {}

foreach name : [
  '01_matmul_raw',
  '02_matmul_builders',
  '03_fusion',
  '04_convolution',
  '05_fallback_on_v100',
  '06_engines_and_tuning',
  '07_attention',
  '08_graph',
  '09_one_call',
  '10_gradients',
  '11_existing_program',
  '12_serving',
]
  example = executable(name, name + '.cpp', dependencies: cudnnkit_dep)
  test(name, example, suite: 'gpu', env: example_env, timeout: 300)
endforeach

subdir('applications')
