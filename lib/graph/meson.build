library_sources += files(
  'computation.cpp',
  'first_fit.cpp',
  'graph_data.cpp',
  'graph_operations.cpp',
  'graph_tensors.cpp',
  'graph_views.cpp',
  'group.cpp',
  'lower.cpp',
  'node_draft.cpp',
  'place.cpp',
  'refs.cpp',
  'task.cpp',
)
