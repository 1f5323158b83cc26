host_tests += files(
  'constants_test.cpp',
  'fuse_test.cpp',
  'packed_weights_test.cpp',
  'tensor_cores_test.cpp',
  'transformer_test.cpp',
  'types_test.cpp',
)
