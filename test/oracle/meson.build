foreach name, arguments : {
  'special values': ['--special'],
  'random graphs': ['--count', '200'],
  'attention': ['--count', '100', '--attention'],
  'every route': ['--count', '40', '--every-route'],
  'special values replayed for v100': ['--special', '--replay', 'v100'],
  'random graphs replayed for v100': ['--count', '300', '--replay', 'v100'],
}
  test('oracle/' + name, interpreter, args: ['-B', files('run_oracle.py'), arguments], kwargs: with_pytorch)
endforeach
