#pragma once

#include <functional>
#include <string>

namespace cudnnkit::detail {

// The warnings that cuDNN logs on this thread during `work`. The host program's callback goes on
// receiving what it asked for. If cuDNN logs to a file, nothing is touched and nothing returned.
std::string cudnn_warnings_during(const std::function<void()>& work);

}  // namespace cudnnkit::detail
