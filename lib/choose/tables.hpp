#pragma once

#include <variant>
#include <vector>

#include "rewrite/rewrite.hpp"

// The candidates for each operation.
namespace cudnnkit::detail {

enum class Runner {
  precompiled_engine,
  engine,  // Precompiled or not.
  cublas,
  direct,  // A product in glue.
  glue,
  glue_or_engine,  // For the copies and the pointwise work beside a product.
};

inline bool is_engine(Runner runner) {
  return runner == Runner::precompiled_engine || runner == Runner::engine;
}

// One rewrite in a row's chain.
struct Link {
  enum class Need { required, if_it_applies };
  Link(Rewriter* function, Need given = Need::required) : rewriter(function), need(given) {}
  Rewriter* rewriter;
  Need need;
};

struct Row;
using Table = std::vector<Row>;

struct Row {
  std::vector<Link> chain;
  // Who runs what the chain leaves, or the table in which that is looked up.
  std::variant<Runner, const Table& (*)()> next;
  // Where this is false the row is a last resort. It is raced all the same, but with no race it is
  // taken only if the other rows fail, or are far slower by the roofline. Null means always true.
  bool (*is_usual)(const Situation&) = nullptr;
};

// The rewrites that come first wherever they apply, since a runner would refuse the region or get
// it wrong.
const std::vector<Rewriter*>& legalizing_rewrites();

// Earlier rows are preferred.
const Table& table_for(const Region& region);

// A remembered choice names its row by position, so raise this with any change to a table, or to
// the forms that a rewrite gives.
inline constexpr int tables_revision = 4;

// Whether a product is large enough, in work or in data, for its route to matter beside a launch.
bool is_worth_racing(const Node& node);

}  // namespace cudnnkit::detail
