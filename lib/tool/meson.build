tool_lib = static_library(
  'cudnnkit-tool',
  files(
    'bench.cpp',
    'case_grammar.cpp',
    'case_graph.cpp',
    'case_line.cpp',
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
    'json_printer.cpp',
    'spelling.cpp',
    'text_printer.cpp',
    'workbench.cpp',
  ),
  custom_target(input: 'emit/program.c.in', output: 'program.inc', command: embed),
  cpp_args: '-DCUDNNKIT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [check_dep, internals_dep],
)
tool_dep = declare_dependency(link_with: tool_lib, dependencies: [check_dep, internals_dep])
tool_main = files('main.cpp')
