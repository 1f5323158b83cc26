// The headers that most tests parse, compiled once for each runner to shorten the build.

#include <doctest/doctest.h>

#include "pch/common.hpp"
