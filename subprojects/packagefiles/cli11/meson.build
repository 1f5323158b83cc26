# Replaces upstream's file: the headers alone, by their installed names, with nothing to install.
project('cli11', version: '2.4.2')
meson.override_dependency(
  'CLI11',
  declare_dependency(include_directories: include_directories('include', is_system: true)),
)
