#pragma once

// One builder for each cuDNN descriptor. Builders validate, and never rewrite. What they build is
// cheap to copy, and keeps alive everything that it refers to.
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/engine.hpp>
#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/backend/variant_pack.hpp>
#include <cudnnkit/error.hpp>
