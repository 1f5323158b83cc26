library_sources += files(
  'decompose_norms.cpp',
  'decomposition.cpp',
  'graph_data.cpp',
  'graph_inputs.cpp',
  'node_draft.cpp',
  'whole_numbers.cpp',
)
