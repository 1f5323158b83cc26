#pragma once

#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/layout.hpp>
#include <cudnnkit/policy.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/key.hpp"
#include "ir/fields.hpp"
#include "ir/glue_kernel.hpp"

namespace cudnnkit::detail {

class Lowering;
struct Node;
struct Region;
struct IndexedStore;

// Why something cannot be done; empty if it can.
using Refusal = std::optional<std::string>;

// What the passes need to know of an operator, without knowing which it is.
enum class Family {
  elementwise,  // Each result comes from the operands in the same place, so these fuse freely.
  product,      // A matmul or a convolution. Elementwise operations may be fused after it.
  reduction,    // Its results are sums or statistics, which stay in f32.
  view,         // It shows its operand in another way.
  store,        // It gives a value to the user.
  attention,    // It rounds its operands as a product does, and its results to the same type.
  normalization,
  opaque,  // A graph of the builders, which only an engine runs, on the tensors that it declares.
  other,
};

// Whether a node of this family that reaches the search can only run on an engine, as it is.
inline bool needs_engine(Family family) {
  return family == Family::attention || family == Family::normalization || family == Family::opaque;
}

inline bool allows_glue(const Policy& policy) {
  return !policy.forbids(Feature::glue) && !policy.forbids(Feature::runtime_compilation);
}

// Whether an optional operand is there.
enum class Presence { absent, given };
const std::vector<std::string>& names_of(Presence);

// Whole numbers are computed exactly, in int64, and wrap around if they overflow it.
enum class Numbers { real, whole };
const std::vector<std::string>& names_of(Numbers);

// The function of modes.cu that gives one element of an elementwise operation, or the combiner of
// rows.cu for a reduction.
struct ElementFunction {
  std::string name;                // Empty for a plain copy or conversion.
  std::vector<double> parameters;  // They follow the operands.
  std::int64_t cost = 1;           // Roughly the length of its code, where an addition is 1.
};

// What an operation computes, apart from where its tensors are. Each is a subclass in lib/ops, and
// its data members are its settings. The defaults say "not that", never "as some other does".
class Operator {
 public:
  virtual ~Operator() = default;
  virtual std::shared_ptr<Operator> clone() const = 0;

  // Its identity in keys and stored plans, which must never change.
  virtual const char* name() const = 0;
  // Lists every setting. Stored plans hold these names.
  virtual void fields(FieldVisitor& field) = 0;
  virtual Family family() const = 0;
  // For reports, such as "max pool".
  virtual std::string title(const Node& /*node*/) const { return name(); }

  // The type of a result, if that is a setting and not the choice of `assign_types`.
  virtual std::optional<DataType> result_type(std::size_t /*result*/) const { return std::nullopt; }
  // How many of a node's `operands`, from the first, decide the type of its results. The rest are
  // indices, lengths, conditions and the like.
  virtual std::size_t data_operands(std::size_t operands) const { return operands; }
  // Whether its data operands are first rounded to one type.
  virtual bool multiplies() const {
    return family() == Family::product || family() == Family::attention;
  }
  virtual Numbers numbers() const { return Numbers::real; }
  // Whether its result only has copies of its data operands' elements, and has the type of the
  // first.
  virtual bool keeps_type() const { return family() == Family::view; }
  // The axis of its result along which a bias goes by default, if it makes that axis.
  virtual std::optional<std::int64_t> feature_axis() const;
  // Whether each axis of its result means what that of its data operands does.
  virtual bool keeps_axes() const { return family() != Family::view && family() != Family::opaque; }
  // Whether a result of attention stays in the type of the arithmetic.
  virtual bool is_statistic(std::size_t /*result*/) const { return false; }
  // Whether it is as fast in any layout, and gives its result that of its operands.
  virtual bool keeps_layout() const { return false; }
  // Whether rounding the operands to `type` first changes nothing once the result is rounded to it.
  virtual bool commutes_with_rounding(DataType /*type*/) const { return false; }
  // The layout in which it runs much faster on this card, if there is one.
  virtual std::optional<Layout> preferred_layout(const Node& /*node*/,
                                                 ComputeCapability /*card*/) const {
    return std::nullopt;
  }
  // Gives the results their strides, and emits the operation, or simpler ones that compute it.
  // An operator that only rewrites make has no need of it.
  virtual void lower(Lowering& lowering) const;

  // Which of cuDNN's operations it is, if it is one. Only then is `to_cudnn` called.
  virtual std::optional<OperationKind> kind() const { return std::nullopt; }
  // What cuDNN cannot express, or would accept with no promise of a right result.
  virtual Refusal unfit_for_cudnn(const Node& /*node*/) const { return std::nullopt; }
  // How many of the node's inputs cuDNN takes, from the first.
  virtual std::size_t cudnn_input_count(const Node& node) const;
  virtual backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                                      const std::vector<backend::Tensor>& outputs) const;
  // For an operator that cuDNN knows as a pattern of several operations.
  virtual std::vector<backend::Operation> to_cudnn_pattern(
      const std::vector<backend::Tensor>& inputs,
      const std::vector<backend::Tensor>& outputs) const {
    return {to_cudnn(inputs, outputs)};
  }

  // Whether it joins the kernels that glue writes for any region, through its `element_function`.
  bool shares_kernels() const {
    return family() == Family::elementwise || family() == Family::reduction;
  }
  // Whether it puts its second operand into its first, at places that it reads at run time. It may
  // then end a run of elementwise nodes, and `indexed_store` says where each element goes.
  virtual bool stores_by_index() const { return false; }
  virtual IndexedStore indexed_store(const Node& node) const;
  // Whether glue can run a region that this operator leads.
  virtual bool has_glue() const { return shares_kernels() || stores_by_index(); }
  // For an operator that has a kernel of its own.
  virtual GlueKernel to_glue(const Region& region, Sizes sizes) const;
  virtual ElementFunction element_function() const;
  // For a kernel that checks indices: which they are and what they must be, as the start of an
  // error. `names` has the user's name for each buffer.
  virtual std::string index_subject(const Node& /*node*/,
                                    const std::vector<std::string>& /*names*/) const {
    return name();
  }
};

// The base of each operator, which supplies what they would all write alike.
template <class Self, Family OwnFamily>
class OperatorOf : public Operator {
 public:
  std::shared_ptr<Operator> clone() const final {
    return std::make_shared<Self>(static_cast<const Self&>(*this));
  }
  const char* name() const final { return Self::stored_name; }
  Family family() const final { return OwnFamily; }
};

void add_to_key(Key& key, const Operator& op);
// "pool mode=max window=[2,2] ...".
std::string settings_text(const Operator& op);

}  // namespace cudnnkit::detail
