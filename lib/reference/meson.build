reference_sources = files(
  'definition.cpp',
  'evaluation.cpp',
  'limits.cpp',
  'parallel.cpp',
  'pointwise_noise.cpp',
  'pointwise_value.cpp',
  'pointwise_whole.cpp',
  'sum.cpp',
)
foreach name : operators.keys()
  reference_sources += files('ops' / name + '.cpp')
endforeach
