library_sources += files(
  'format_1.cpp',
  'plan_key.cpp',
  'plan_store.cpp',
  'route_codec.cpp',
  'stored_route.cpp',
  'superseded.cpp',
)
