#pragma once

namespace cudnnkit {

/// The leading operation of a cuDNN graph. Engine numbers mean something only within one.
/// Later releases may add kinds.
enum class OperationKind { matmul, conv, dgrad, wgrad, pointwise, reduce, pool, pool_backward };

}  // namespace cudnnkit
