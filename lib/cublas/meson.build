library_sources += files('form.cpp', 'matmul.cpp')
