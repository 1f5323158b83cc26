host_tests += files('gradients_test.cpp', 'known_answers_test.cpp', 'operations_test.cpp')
