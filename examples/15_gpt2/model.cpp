#include "model.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace gpt2 {

namespace {

namespace ck = cudnnkit;

constexpr std::int64_t head_size = 64;  // In every GPT-2, and not recorded in its file.

const example::Tensor& tensor_named(const example::Tensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  if (found == tensors.end())
    throw std::runtime_error("it has no tensor " + name + ", which a GPT-2 needs");
  return found->second;
}

class Step {
 public:
  Step(const example::Tensors& tensors, const Shape& shape, ck::DataType type, std::int64_t count,
       std::int64_t capacity)
      : tensors_(tensors), shape_(shape), count_(count), capacity_(capacity), graph_(type) {}

  ck::Graph build() && {
    const ck::Value tokens = graph_.input("tokens", {capacity_}, ck::DataType::int32);
    position_ = graph_.input("position", {}, ck::DataType::int32);
    end_ = graph_.add(position_, graph_.literal(static_cast<double>(count_)));
    const ck::Value offsets =
        graph_.pointwise(ck::PointwiseMode::index, graph_.slice(tokens, 0, 0, count_));
    const ck::Value positions = graph_.add(position_, offsets);

    const ck::Value words = parameter("wte.weight");
    const ck::Value places = graph_.gather(parameter("wpe.weight"), positions);
    ck::Value x = graph_.add(graph_.gather(words, graph_.gather(tokens, positions)), places);
    for (std::int64_t layer = 0; layer < shape_.layers; ++layer) {
      const std::string name = "h." + std::to_string(layer);
      x = graph_.add(x,
                     linear(name + ".attn.c_proj",
                            attend(layer, linear(name + ".attn.c_attn", norm(name + ".ln_1", x)))));
      const ck::Value hidden = linear(name + ".mlp.c_fc", norm(name + ".ln_2", x));
      x = graph_.add(
          x, linear(name + ".mlp.c_proj", graph_.pointwise(ck::PointwiseMode::gelu_tanh, hidden)));
    }

    const ck::Value last = norm("ln_f", graph_.slice(x, 0, count_ - 1, count_));
    const ck::Value next = graph_.argmax(graph_.matmul(last, graph_.transpose(words)), -1);
    graph_.update(tokens, graph_.write_slice(tokens, graph_.reshape(next, {1}), 0, end_));
    graph_.update(position_, end_);
    return std::move(graph_);
  }

 private:
  ck::Value parameter(const std::string& name) {
    const example::Tensor& tensor = tensor_named(tensors_, name);
    return graph_.constant(name, tensor.dims, tensor.type);
  }

  ck::Value norm(const std::string& name, const ck::Value& x) {
    const ck::Value scale = parameter(name + ".weight");
    return graph_.layer_norm(x, scale, parameter(name + ".bias"));
  }

  ck::Value linear(const std::string& name, const ck::Value& x) {
    const ck::Value product = graph_.matmul(x, parameter(name + ".weight"));
    return graph_.bias(product, parameter(name + ".bias"));
  }

  // [attention]
  // `qkv` is [count, 3 * width]. The slices, reshapes and transposes only change strides.
  ck::Value attend(std::int64_t layer, const ck::Value& qkv) {
    const std::int64_t heads = shape_.width / head_size;
    const auto part = [&](std::int64_t i) {
      const ck::Value columns = graph_.slice(qkv, 1, i * shape_.width, (i + 1) * shape_.width);
      return graph_.transpose(graph_.reshape(columns, {1, count_, heads, head_size}), {0, 2, 1, 3});
    };
    // The result updates the cache, so only the new rows are written.
    const auto cached = [&](const std::string& name, const ck::Value& rows) {
      const ck::Value cache =
          graph_.input(name + std::to_string(layer), {1, heads, capacity_, head_size});
      ck::Value all = graph_.write_slice(cache, rows, 2, position_);
      graph_.update(cache, all);
      return all;
    };
    const ck::Value keys = cached("keys.", part(1));
    const ck::Value values = cached("values.", part(2));
    // The length is read on the device, so one plan serves every position.
    const auto options = ck::Attention{}.key_lengths(end_).causal(ck::Corner::bottom_right);
    const ck::Value o = graph_.attention(part(0), keys, values, options).o;
    return graph_.reshape(graph_.transpose(o, {0, 2, 1, 3}), {count_, shape_.width});
  }
  // [/attention]

  const example::Tensors& tensors_;
  Shape shape_;
  std::int64_t count_;
  std::int64_t capacity_;
  ck::Graph graph_;
  ck::Value position_;
  ck::Value end_;
};

}  // namespace

Shape normalize(example::Tensors& tensors) {
  const std::string prefix = "transformer.";
  for (auto& [name, tensor] : std::exchange(tensors, {}))
    tensors[name.rfind(prefix, 0) == 0 ? name.substr(prefix.size()) : name] = std::move(tensor);
  const ck::Dims& words = tensor_named(tensors, "wte.weight").dims;
  const ck::Dims& places = tensor_named(tensors, "wpe.weight").dims;
  if (words.size() != 2 || places.size() != 2 || words[1] == 0 || words[1] % head_size != 0)
    throw std::runtime_error("its embeddings are not matrices whose width is a multiple of 64");
  Shape shape{1, words[1], words[0], places[0]};
  // A layer counts if it has any tensor, so that one which lacks some is an error.
  const auto has_layer = [&](std::int64_t layer) {
    const std::string stem = "h." + std::to_string(layer) + ".";
    const auto next = tensors.lower_bound(stem);
    return next != tensors.end() && next->first.rfind(stem, 0) == 0;
  };
  while (has_layer(shape.layers)) ++shape.layers;
  return shape;
}

ck::Graph build_step(const example::Tensors& tensors, const Shape& shape, ck::DataType type,
                     std::int64_t count, std::int64_t capacity) {
  return Step(tensors, shape, type, count, capacity).build();
}

}  // namespace gpt2
