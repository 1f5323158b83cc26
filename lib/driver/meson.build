library_sources += files(
  'capture.cpp',
  'cudnn_log.cpp',
  'device.cpp',
  'device_memory.cpp',
  'driver.cpp',
  'idle_handles.cpp',
  'libraries.cpp',
  'loaded_kernel.cpp',
  'nvtx.cpp',
  'seam.cpp',
  'status.cpp',
  'versions.cpp',
)
