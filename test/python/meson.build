with_package = {'depends': package, 'env': gpu_env + {'PYTHONPATH': python_path}}
with_pytorch = with_package + {'suite': 'pytorch', 'timeout': 900}

foreach name : ['graphs', 'builders']
  test('python/' + name, interpreter, args: ['-B', files(f'test_@name@.py')], suite: 'host', kwargs: with_package)
endforeach
foreach name : ['notebook', 'runs', 'torch']
  test('python/' + name, interpreter, args: ['-B', files(f'test_@name@.py')], kwargs: with_pytorch)
endforeach
