host_tests += files('case_line_test.cpp', 'command_test.cpp', 'listing_test.cpp', 'qualify_test.cpp')

# Tests of the built command. Each is its suite, a scenario of the script, and arguments.
valid_cases = files('../cases/valid.txt')
program_tests = {
  'usage': ['host', 'usage', []],
  'demo': ['host', 'run', ['demo']],
  'doctor': ['gpu', 'run', ['doctor']],
  'bench': ['gpu', 'bench', []],
  'qualify': ['gpu', 'qualify', []],
  'qualify by replay': ['host', 'qualify', ['--host', '--gpu', 'v100']],
  'faults': ['gpu', 'check', ['pool ', '--cases', files('../cases/faults.txt')]],
  'large layers': ['gpu', 'check', ['', '--cases', files('../cases/large_layers.txt')]],
  'odd values': ['gpu', 'check', ['', '--cases', files('../cases/operations.txt'), '--values', 'all']],
  'attention on t4 routes': [
    'gpu',
    'check',
    ['', '--cases', files('../cases/attention.txt'), '--gpu', 't4', '--values', 'all'],
  ],
  'weights on t4 routes': [
    'gpu',
    'check',
    ['', '--cases', files('../cases/weights.txt'), '--gpu', 't4', '--values', 'all'],
  ],
  'valid tuned, then from the store': ['slow', 'store', [valid_cases]],
  'large': ['slow', 'check', ['conv x=1x32x512x512x256', '--cases', files('../cases/large.txt')]],
}
foreach name, cases : {
  'valid': valid_cases,
  'operations': files('../cases/operations.txt'),
  'transformer': files('../cases/transformer.txt'),
  'attention': files('../cases/attention.txt'),
  'weights': files('../cases/weights.txt'),
}
  too_large_to_replay = 'wgrad x=44x768x1x49'
  program_tests += {
    name + ' replayed for v100': [
      'host',
      'check',
      [too_large_to_replay, '--cases', cases, '--gpu', 'v100', '--host'],
    ],
    name: ['gpu', 'check', ['', '--cases', cases]],
    name + ' on v100 routes': ['gpu', 'check', ['', '--cases', cases, '--gpu', 'v100']],
    name + ' in a CUDA graph': ['gpu', 'check', ['', '--cases', cases, '--cuda-graph']],
  }
endforeach

c_compiler = find_program('gcc', 'cc', 'clang', required: false)
c_flags = [nvidia['cudnn'], nvidia['cudart'], nvidia_run_path_args, nvidia_preload_args]
foreach folder : nvidia_include_dirs
  c_flags += '-isystem' + folder
endforeach
emitted = {
  'matmul': 'matmul a=2x64x32 b=32x48 dtype=f16',
  'v100 matmul': '--gpu v100 matmul a=8x5x3 b=8x3x7',
  'conv': 'conv x=2x8x9x7 w=6x4x3x2 groups=2 pad=1x0 stride=2x1 flip=1',
  'dgrad': 'dgrad x=2x8x9x7 w=6x4x3x2 groups=2 pad=1x0 stride=2x1',
  'wgrad': 'wgrad x=2x8x9x7 w=6x4x3x2 groups=2 pad=1x0 dilation=2x1',
  'scaled conv': 'conv x=8x32x6x10 w=32x32x3x3 pad=1 layout=nhwc dtype=f16 alpha=-2 forbid=glue',
  'unequal dgrad': 'dgrad x=2x8x9x8 w=6x8x3x3 pad=0 pad.post=1 stride=2',
  'conv bias relu': 'conv x=2x16x8x8 w=32x16x3x3 pad=1 dtype=f16 layout=nhwc then=bias,relu',
}
foreach name, line : emitted
  arguments = [line, c_compiler.found() ? c_compiler.full_path() : 'cc', c_flags]
  program_tests += {
    'emitted @0@ compiles'.format(name): ['host', 'emit_compiles', arguments],
    'emitted @0@ runs'.format(name): ['gpu', 'emit_runs', arguments],
  }
endforeach

foreach name, entry : program_tests
  test(
    'tool/' + name,
    python,
    args: [files('test_program.py'), entry[1], cudnnkit_tool, entry[2]],
    suite: entry[0],
    env: gpu_env,
    # The large cases need most of the card's memory.
    is_parallel: entry[0] != 'slow',
    # The replays take longest, so they start first.
    priority: name.contains('replayed') ? 1 : 0,
    timeout: entry[0] == 'slow' ? 1800 : 600,
  )
endforeach

test(
  'tool/broken installations',
  python,
  args: [files('test_installation.py'), cudnnkit_tool, nvidia['cudnn'], cudart_dep.version().split('.')[0]],
  suite: 'host',
  timeout: 600,
)
