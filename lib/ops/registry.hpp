#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ir/operator.hpp"

namespace cudnnkit::detail {

// One of each operator, with its default settings.
std::vector<std::shared_ptr<Operator>> all_operators();
// Null if no operator has this stored name.
std::shared_ptr<Operator> new_operator(std::string_view name);

}  // namespace cudnnkit::detail
