llama = executable(
  'llama',
  'checkpoint.cpp',
  'main.cpp',
  'model.cpp',
  'quantize.cpp',
  '../../support/safetensors.cpp',
  dependencies: [cudnnkit_dep, cli11_dep, json_dep],
)

test('llama_input', python, args: ['-B', files('test_input.py'), llama], suite: 'host', timeout: 300)
test(
  'llama_tokens',
  python,
  args: ['-B', files('test_tokens.py'), llama],
  suite: 'pytorch',
  env: example_env,
  timeout: 600,
)
