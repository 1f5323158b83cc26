#pragma once

// What the examples share, none of it part of cudnnkit: device memory, a CPU check, an exit status.
#include "check.hpp"
#include "cpu.hpp"
#include "cuda.hpp"
#include "host_tensor.hpp"
#include "no_gpu.hpp"
#include "run.hpp"
