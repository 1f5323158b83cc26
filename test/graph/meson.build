host_tests += files('graph_test.cpp', 'lower_test.cpp')
