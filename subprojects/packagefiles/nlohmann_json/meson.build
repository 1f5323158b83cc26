# Replaces upstream's file: the headers alone, by their installed names, with nothing to install.
project('nlohmann_json', version: '3.11.3')
meson.override_dependency(
  'nlohmann_json',
  declare_dependency(include_directories: include_directories('single_include', is_system: true)),
)
