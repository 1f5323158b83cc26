#include <algorithm>
#include <array>
#include <unordered_map>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "backend/operation_state.hpp"
#include "backend/tensor_state.hpp"
#include "core/key.hpp"
#include "core/names.hpp"

namespace cudnnkit::detail {
namespace {

using Numbers = std::unordered_map<const void*, std::size_t>;

bool holds_id(cudnnBackendAttributeName_t attribute) {
  if (attribute == CUDNN_ATTR_TENSOR_UNIQUE_ID) return true;
  static const std::array others{enum_value("CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH_INPUT_UID"),
                                 enum_value("CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH_OUTPUT_UID"),
                                 enum_value("CUDNN_ATTR_OPERATION_SDPA_BWD_SUBGRAPH_INPUT_UID"),
                                 enum_value("CUDNN_ATTR_OPERATION_SDPA_BWD_SUBGRAPH_OUTPUT_UID")};
  return std::count(others.begin(), others.end(), attribute) > 0;
}

// A tensor is given by its number, and any other descriptor by its settings.
void add_settings(Key& key, const backend::Descriptor& descriptor, const Numbers& tensors) {
  const std::vector<Setting>& settings = state_of(descriptor).settings;
  key.add(descriptor.type(), settings.size());
  for (const Setting& setting : settings) {
    key.add(setting.attribute, setting.type, setting.count);
    if (holds_id(setting.attribute)) continue;
    if (setting.type != CUDNN_TYPE_BACKEND_DESCRIPTOR && setting.type != CUDNN_TYPE_VOID_PTR)
      key.add(setting.bytes);
    for (const backend::Descriptor& part : setting.descriptors) {
      if (const auto tensor = tensors.find(identity_of(part)); tensor != tensors.end()) {
        key.add(tensor->second);
      } else {
        add_settings(key, part, tensors);
      }
    }
  }
}

}  // namespace

// Stored plans hold it, so it must stay the same for the same calls of the builders.
std::string fingerprint_of(const GraphRecipe& recipe) {
  Key key;
  key.add(recipe.options.dynamic_shapes, recipe.options.sm_count.value_or(0));
  if (recipe.options.shared_memory) key.add(*recipe.options.shared_memory);
  Numbers numbers;
  for (const backend::Tensor& tensor : tensors_in(recipe.operations)) {
    const TensorState& state = state_of(tensor);
    numbers.emplace(identity_of(tensor), numbers.size() + 1);
    key.add(name_of(tensor.type()), tensor.dims(), tensor.strides(), tensor.alignment(),
            tensor.residence(), state.use, tensor.number().has_value(), tensor.number().value_or(0),
            state.transpose_of ? numbers.at(identity_of(*state.transpose_of)) : 0);
    add_settings(key, tensor.descriptor(), numbers);
  }
  for (const backend::Operation& operation : recipe.operations) {
    add_settings(key, operation.descriptor(), numbers);
    // Its settings are on no descriptor, but the reason names them.
    if (state_of(operation) != nullptr && !state_of(operation)->declined.empty())
      key.add(state_of(operation)->declined);
  }
  return key.bytes();
}

std::string identity_of_raw_parts(const Operations& operations) {
  Key key;
  for (const backend::Operation& operation : operations) {
    if (state_of(operation) == nullptr) key.add(state_of(operation.descriptor()).serial);
  }
  for (const backend::Tensor& tensor : tensors_in(operations)) {
    if (state_of(tensor).wrapped) key.add(state_of(tensor.descriptor()).serial);
  }
  return key.bytes();
}

}  // namespace cudnnkit::detail
