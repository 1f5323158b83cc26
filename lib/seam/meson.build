library_sources += files(
  'cudnn_log.cpp',
  'device.cpp',
  'seam.cpp',
  'status.cpp',
  'versions.cpp',
)
