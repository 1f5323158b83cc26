#pragma once

// The whole library.
#include <cudnnkit/backend.hpp>
#include <cudnnkit/context.hpp>
#include <cudnnkit/doctor.hpp>
#include <cudnnkit/error.hpp>
#include <cudnnkit/graph.hpp>
#include <cudnnkit/one_call.hpp>
#include <cudnnkit/plan.hpp>
#include <cudnnkit/version.hpp>
