checking_sources = files(
  'check_engine.cpp',
  'compare.cpp',
  'expect.cpp',
  'guarded_memory.cpp',
    'hard_inputs.cpp',
  'inspect.cpp',
  'judge.cpp',
  'tensors.cpp',
  'values.cpp',
)
