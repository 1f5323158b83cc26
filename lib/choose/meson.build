library_sources += files(
  'as_given.cpp',
  'candidates.cpp',
  'chooser.cpp',
  'engine_finder.cpp',
  'heat.cpp',
  'planner.cpp',
  'planning.cpp',
  'race.cpp',
  'race_composites.cpp',
  'remedy.cpp',
  'step_time.cpp',
  'tables.cpp',
)
