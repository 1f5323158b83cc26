foreach name, needs : {
  'mnist': {'libcli11-dev': cli11_dep, 'zlib1g-dev': zlib_dep},
  'resnet': {'libcli11-dev': cli11_dep, 'libstb-dev': stb_dep},
  'llama': {'libcli11-dev': cli11_dep},
}
  missing = []
  foreach debian_name, dep : needs
    missing += dep.found() ? [] : [debian_name]
  endforeach
  if missing.length() == 0
    subdir(name)
  else
    reason = 'The example @0@ is left out. It needs @1@.'.format(name, ' and '.join(missing))
    message(reason)
    test(name, python, args: ['-c', f'print("@reason@"); exit(77)'], suite: 'host')
  endif
endforeach

# PyTorch compiles the extension when the test runs, so the build does not need PyTorch.
test(
  'pytorch_extension',
  python,
  args: ['-B', files('pytorch/use_extension.py'), cudnnkit_lib, nvidia_include_dirs],
  suite: 'pytorch',
  env: example_env,
  timeout: 600,
)
