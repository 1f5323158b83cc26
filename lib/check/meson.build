# The self-check needs these, so they are part of the library.
checking_sources = files(
  'check_engine.cpp',
  'compare.cpp',
  'expect.cpp',
  'guarded_memory.cpp',
  'inspect.cpp',
  'judge.cpp',
  'tensors.cpp',
  'values.cpp',
)
# These check whole routes, for the tool and the tests.
route_check_sources = files('check_device.cpp', 'check_host.cpp', 'replay.cpp', 'route_memory.cpp')
