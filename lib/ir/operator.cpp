#include "ir/operator.hpp"

#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "ir/node.hpp"

namespace cudnnkit::detail {
namespace {

// Calls `take(name, value)` for each setting, with an enumerator as its name.
template <class Take>
class Listing final : public FieldVisitor {
 public:
  explicit Listing(Take take) : take_(take) {}

 private:
  bool omits_defaults() const override { return true; }
  void visit(const char* name, std::int64_t& value) override { take_(name, value); }
  void visit(const char* name, double& value) override { take_(name, value); }
  void visit(const char* name, Dims& value) override { take_(name, value); }
  void visit_choice(const char* name, std::size_t& index,
                    const std::vector<std::string>& choices) override {
    take_(name, choices.at(index));
  }

  Take take_;
};

template <class Take>
void list_settings(const Operator& op, Take take) {
  Listing<Take> listing(take);
  // Visiting writes, and other threads may be reading this operator.
  op.clone()->fields(listing);
}

[[noreturn]] void lacks(const Operator& op, const char* form) {
  fail(ErrorKind::invalid_use, op.name(), " has no ", form, ".");
}

}  // namespace

const std::vector<std::string>& names_of(Presence) {
  static const auto& names = list_names("absent given");
  return names;
}

const std::vector<std::string>& names_of(Numbers) {
  static const auto& names = list_names("real whole");
  return names;
}

std::optional<std::int64_t> Operator::feature_axis() const {
  if (kind() == OperationKind::matmul || kind() == OperationKind::attention) return -1;
  const bool has_channels =
      is_conv(kind()) || kind() == OperationKind::pool || kind() == OperationKind::pool_backward;
  return has_channels ? std::optional<std::int64_t>(1) : std::nullopt;
}

void Operator::lower(Lowering& /*lowering*/) const { lacks(*this, "place in a graph"); }

std::size_t Operator::cudnn_input_count(const Node& node) const { return node.inputs.size(); }

backend::Operation Operator::to_cudnn(const std::vector<backend::Tensor>& /*inputs*/,
                                      const std::vector<backend::Tensor>& /*outputs*/) const {
  lacks(*this, "form in cuDNN");
}

GlueKernel Operator::to_glue(const Region& /*region*/, Sizes /*sizes*/) const {
  lacks(*this, "glue kernel of its own");
}

ElementFunction Operator::element_function() const { lacks(*this, "function in glue"); }

IndexedStore Operator::indexed_store(const Node& /*node*/) const { lacks(*this, "store by index"); }

void add_to_key(Key& key, const Operator& op) {
  key.add(std::string(op.name()));
  list_settings(op, [&](const char*, const auto& value) { key.add(value); });
}

std::string settings_text(const Operator& op) {
  std::string text = op.name();
  list_settings(op,
                [&](const char* name, const auto& value) { text += cat(" ", name, "=", value); });
  return text;
}

}  // namespace cudnnkit::detail
