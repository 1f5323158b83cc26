host_tests += files('assumed_test.cpp')
