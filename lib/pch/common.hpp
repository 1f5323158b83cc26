// The headers that most of the library parses, compiled once for each target to shorten the build.
// A source file still includes what it uses: -Db_pch=false builds without this one.

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cudnnkit/cudnnkit.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <unordered_map>
