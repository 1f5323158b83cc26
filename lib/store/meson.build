library_sources += files(
  'format_1.cpp',
  'plan_cache.cpp',
  'plan_store.cpp',
  'route_codec.cpp',
  'stored_route.cpp',
  'superseded.cpp',
)
