library_sources += files(
  'conv.cpp',
  'descriptor.cpp',
  'descriptor_state.cpp',
  'engine.cpp',
  'enum_names.cpp',
  'execution_plan.cpp',
  'matmul.cpp',
  'operation.cpp',
  'operation_graph.cpp',
  'pointwise.cpp',
  'pool.cpp',
  'reduce.cpp',
  'target.cpp',
  'tensor.cpp',
  'to_cudnn.cpp',
  'variant_pack.cpp',
)

library_sources += custom_target(
  output: 'enum_names.inc',
  command: [python, files('../../build-support/enum_names.py'), '@OUTPUT@', cudnn_include_dir],
)
