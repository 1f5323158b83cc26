host_tests += files('graph_test.cpp', 'layers_test.cpp')
