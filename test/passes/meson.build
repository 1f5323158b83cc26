host_tests += files('fuse_test.cpp')
