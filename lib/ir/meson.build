library_sources += files('node.cpp', 'operator.cpp', 'region.cpp', 'tensor_view.cpp')
