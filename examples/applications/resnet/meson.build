resnet = executable(
  'resnet',
  'image.cpp',
  'main.cpp',
  'network.cpp',
  '../../support/safetensors.cpp',
  dependencies: [cudnnkit_dep, cli11_dep, json_dep, stb_dep],
)

test('resnet_input', python, args: ['-B', files('test_input.py'), resnet], suite: 'host', timeout: 300)
test(
  'resnet_logits',
  python,
  args: ['-B', files('test_logits.py'), resnet],
  suite: 'pytorch',
  env: example_env,
  timeout: 600,
)
