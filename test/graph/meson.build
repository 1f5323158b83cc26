host_tests += files('graph_test.cpp')
