#pragma once

#include <string>
#include <vector>

#include "core/rules.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// What a draft is told of one result.
struct ResultSpec {
  Dims dims;
  std::optional<DataType> type{};  // One that the user asked for. Default: as `new_result` gives.
  // Set for a result whose elements are whole numbers, as in GraphValue.
  std::optional<double> whole_bound{};
  std::optional<DataType>
      exact_type{};  // An integer type or boolean, in which such a result is held.
};

// For a call that adds several values, so that it cannot fail halfway.
void check_room(const GraphData& graph, const std::string& operation, std::size_t values);

// The types that an operation takes. `real` also takes the integers and booleans that it computed.
// An input of a coded type stands for its elements, but with `bytes` for its memory.
enum class Takes { real, convertible, any, bytes };

inline Presence add_operand(std::vector<Value>& operands, const std::optional<Value>& operand) {
  if (operand) operands.push_back(*operand);
  return operand ? Presence::given : Presence::absent;
}

// One call of a Graph method. Nothing changes until it commits, so a failed check leaves no trace.
class NodeDraft {
 public:
  // Checks that the operands belong to the graph, and that it has room.
  NodeDraft(Graph& graph, std::string operation, const std::vector<Value>& operands,
            Takes takes = Takes::real);

  const std::string& operation() const { return operation_; }
  GraphData& graph() { return graph_; }
  const GraphValue& operand(std::size_t i) const { return graph_.values[inputs_[i].buffer]; }
  Named named(std::size_t i) const { return {graph_.name_of(inputs_[i].buffer), inputs_[i].dims}; }
  std::vector<Named> all_named() const;
  // The type in which the operator would compute on these operands.
  DataType arithmetic(const Operator& op) const;

  // Adds the node, and returns its results.
  std::vector<Value> commit(const Operator& op, const std::vector<ResultSpec>& results);
  Value commit(const Operator& op, const ResultSpec& result) {
    return commit(op, std::vector{result}).front();
  }

  // Checks a tensor that the user names and binds. Its view has no buffer until `declare`, and
  // for a coded type shows bytes.
  TensorView describe(const Named& tensor, const Storage& storage, Role role) const;
  void check_name(const std::string& name) const;
  // Adds a value that is no result, named by the user or, if `name` is empty, after the operation.
  // `producer` is the operator that stores the operands in it, if any.
  Value declare(ValueKind kind, const std::string& name, TensorView view,
                const Operator* producer = nullptr);

 private:
  std::string next_name() const;

  GraphData& graph_;
  std::string operation_;
  TensorViews inputs_;
};

}  // namespace cudnnkit::detail
