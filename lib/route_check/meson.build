route_check_sources = files('check_device.cpp', 'check_host.cpp', 'replay.cpp', 'route_memory.cpp')
