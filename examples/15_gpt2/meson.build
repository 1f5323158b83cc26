gpt2 = executable(
  'gpt2',
  'main.cpp',
  'model.cpp',
  '../support/safetensors.cpp',
  dependencies: [cudnnkit_dep, cli11_dep, json_dep],
)

test('gpt2_input', python, args: ['-B', files('test_input.py'), gpt2], suite: 'host', timeout: 300)
test(
  'gpt2_tokens',
  python,
  args: ['-B', files('test_tokens.py'), gpt2],
  suite: 'pytorch',
  env: example_env,
  timeout: 600,
)
