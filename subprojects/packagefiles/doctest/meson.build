# Replaces upstream's file: the headers alone, by their installed names, with nothing to install.
project('doctest', version: '2.4.11')
meson.override_dependency(
  'doctest',
  declare_dependency(include_directories: include_directories('.', is_system: true)),
)
