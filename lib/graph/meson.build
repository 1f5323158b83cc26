library_sources += files('graph_data.cpp', 'graph_inputs.cpp', 'node_draft.cpp')
