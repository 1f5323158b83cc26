qualifying_cases = files(
  '../../bench/cliffs.txt',
  '../../test/cases/faults.txt',
  '../../test/cases/operations.txt',
  '../../test/cases/transformer.txt',
  '../../test/cases/valid.txt',
)

tool_lib = static_library(
  'cudnnkit-tool',
  files(
    'bench.cpp',
    'case_grammar.cpp',
    'case_graph.cpp',
    'case_layers.cpp',
    'case_line.cpp',
    'case_movement.cpp',
    'check.cpp',
    'command.cpp',
    'demo.cpp',
    'dot.cpp',
    'emit/c_loops.cpp',
    'emit/c_program.cpp',
    'emit/c_step.cpp',
    'emit/c_text.cpp',
    'emit/emit.cpp',
    'explain.cpp',
    'fields.cpp',
    'isolated.cpp',
    'json_printer.cpp',
    'qualification.cpp',
    'qualify.cpp',
    'spelling.cpp',
    'text_printer.cpp',
    'workbench.cpp',
  ),
  custom_target(input: 'emit/program.c.in', output: 'program.inc', command: embed),
  custom_target(input: qualifying_cases, output: 'case_files.inc', command: embed),
  cpp_args: '-DCUDNNKIT_VERSION="@0@"'.format(meson.project_version()),
  cpp_pch: '../pch/common.hpp',
  dependencies: [check_dep, internals_dep],
)
tool_dep = declare_dependency(link_with: [tool_lib, generator_lib], dependencies: [check_dep, internals_dep])
tool_main = files('main.cpp')
