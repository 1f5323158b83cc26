library_sources += files(
  'choice_store.cpp',
  'default_store.cpp',
  'disk_quota.cpp',
  'format_1.cpp',
  'plan_key.cpp',
  'plan_store.cpp',
  'route_codec.cpp',
  'stored_route.cpp',
  'superseded.cpp',
)
