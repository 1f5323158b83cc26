#pragma once

// One builder for each cuDNN descriptor. Builders validate, and never rewrite. What they build is
// cheap to copy, and keeps alive everything that it refers to.
#include <cudnnkit/backend/attention.hpp>
#include <cudnnkit/backend/attention_parts.hpp>
#include <cudnnkit/backend/block_scale.hpp>
#include <cudnnkit/backend/data_movement.hpp>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/engine.hpp>
#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/backend/grouped_matmul.hpp>
#include <cudnnkit/backend/kernel_cache.hpp>
#include <cudnnkit/backend/norms.hpp>
#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/backend/random.hpp>
#include <cudnnkit/backend/resample.hpp>
#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/backend/variant_pack.hpp>
#include <cudnnkit/error.hpp>
