mnist = executable(
  'mnist',
  'batches.cpp',
  'evaluator.cpp',
  'gradient_check.cpp',
  'idx.cpp',
  'main.cpp',
  'network.cpp',
  'optimizer.cpp',
  'options.cpp',
  'trainer.cpp',
  dependencies: [cudnnkit_dep, cli11_dep, zlib_dep],
)

test('mnist_input', python, args: [files('test_input.py'), mnist], suite: 'host', timeout: 120)

mnist_test = {'suite': 'gpu', 'env': example_env, 'timeout': 300}
mnist_training = files('test_training.py')

foreach card, route : {'native': [], 'v100': ['--gpu', 'v100']}
  test('mnist_gradients_' + card, mnist, args: ['--check-gradients', route], kwargs: mnist_test)

  foreach net, accuracy : {'fc': '86', 'lenet': '89'}
    test(
      'mnist_fashion_@0@_@1@'.format(net, card),
      python,
      args: [mnist_training, 'fashion', mnist, '--net', net, '--min-accuracy', accuracy, route],
      kwargs: mnist_test,
    )
  endforeach
endforeach

# These need no data set.
foreach name, choices : {
  'fc_sgd': ['--net', 'fc'],
  'fc_adam_v100': ['--net', 'fc', '--optimizer', 'adam', '--gpu', 'v100'],
  'lenet_sgd': ['--net', 'lenet'],
  'lenet_adam_cuda_graph': ['--net', 'lenet', '--optimizer', 'adam', '--cuda-graph'],
}
  test(
    'mnist_' + name,
    python,
    args: [mnist_training, 'generated', mnist, '--epochs', '5', '--min-accuracy', '95', choices],
    kwargs: mnist_test,
  )
endforeach
