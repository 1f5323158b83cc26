library_sources += files(
  'coded_memory.cpp',
  'device_profile.cpp',
  'dims.cpp',
  'file.cpp',
  'footprint.cpp',
  'interruption.cpp',
  'key.cpp',
  'layout.cpp',
  'log.cpp',
  'names.cpp',
  'numbers.cpp',
  'policy.cpp',
  'rules.cpp',
  'strides.cpp',
  'text.cpp',
  'text_file.cpp',
  'types.cpp',
  'window_rules.cpp',
)

profiles = []
foreach card : ['p100', 'v100', 't4', 'a100', 'h200']
  profiles += files('profiles' / card + '.json')
endforeach
library_sources += custom_target(input: profiles, output: 'profiles.inc', command: embed)
