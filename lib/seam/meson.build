library_sources += files(
  'cudnn_log.cpp',
  'device.cpp',
  'driver.cpp',
  'libraries.cpp',
  'seam.cpp',
  'status.cpp',
  'versions.cpp',
)
