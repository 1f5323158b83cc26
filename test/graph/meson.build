host_tests += files('first_fit_test.cpp', 'graph_test.cpp', 'lower_test.cpp')
