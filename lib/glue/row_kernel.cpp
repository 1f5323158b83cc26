#include <algorithm>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "glue/kernel_writer.hpp"
#include "glue/row_team.hpp"

namespace cudnnkit::detail {

namespace {

// Writes one pass over the row for each level of reductions. Input i of `reads_` is held in xi, and
// the result of node i in yi. Every store of a whole tensor is in the last pass, after all reads of
// its elements, so the kernel may work in place.
class RowKernel {
 public:
  RowKernel(const Region& region, Sizes sizes)
      : region_(region),
        shape_(rows_of(region).value()),
        reads_(reads_of(region)),
        tensors_(reads_),
        writer_("rows.cu", sizes) {
    for (const Node& node : region.nodes) {
      if (region.stores(node.result())) tensors_.push_back(node.result());
    }
    schedule();
    describe_work(sizes);
    team_ = choose_team(work_, tensors_[work_.leader], sizes);
  }

  GlueKernel write() {
    const std::int64_t outputs = declare_shape();
    writer_.line("const Mine mine;");
    for (std::size_t i = 0; i < reads_.size(); ++i) {
      sources_.push_back(writer_.source(reads_[i]));
      if (is_per_row(reads_[i]))
        writer_.line("const auto x", i, " = mine.load_row<", writer_.strides(work_.kept, i), ">(",
                     sources_[i], ");");
    }
    for (std::int64_t pass = 0; pass <= work_.passes; ++pass) {
      write_row_nodes(pass);
      if (pass < work_.passes) write_pass(pass);
    }
    // Every lane must have read a row's old values, and only a reduction makes sure of that.
    if (std::none_of(region_.nodes.begin(), region_.nodes.end(), is_reduction))
      writer_.line("__syncthreads();");
    for_each_store([&](std::size_t node, std::size_t tensor) {
      if (is_per_row(region_.nodes[node]))
        writer_.line("mine.store_row<", writer_.strides(work_.kept, tensor), ">(",
                     writer_.target(tensors_[tensor]), ", y", node, ");");
    });
    return writer_.finish(divide_up(outputs, team_.slots), team_.slots * team_.lanes);
  }

 private:
  static bool is_reduction(const Node& node) { return node.family() == Family::reduction; }
  bool is_per_row(const TensorView& view) const { return view.dims != shape_.elements; }
  bool is_per_row(const Node& node) const {
    return is_reduction(node) || is_per_row(node.result());
  }

  bool is_row_of_weights(const TensorView& view) const {
    if (!in_memory(view.role) || !is_fixed(view.role) || is_per_row(view)) return false;
    const Dims own = without_repeats(view).dims;
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      if (own[axis] * shape_.rows[axis] != shape_.elements[axis]) return false;
    }
    return true;
  }

  template <class Visit>
  void for_each_store(const Visit& visit) const {
    std::size_t tensor = reads_.size();
    for (std::size_t node = 0; node < region_.nodes.size(); ++node) {
      if (region_.stores(region_.nodes[node].result())) visit(node, tensor++);
    }
  }

  std::size_t read_number(const TensorView& input) const {
    const auto is_input = [&](const TensorView& read) { return same_view(read, input); };
    return std::find_if(reads_.begin(), reads_.end(), is_input) - reads_.begin();
  }

  void schedule() {
    for (std::size_t i = 0; i < region_.nodes.size(); ++i) {
      const Node& node = region_.nodes[i];
      std::int64_t ready = 0;
      for (const TensorView& input : node.inputs) {
        if (const auto producer = producer_of(region_, i, input))
          ready = std::max(ready, ready_[*producer]);
      }
      if (is_reduction(node) || !is_per_row(node)) work_.passes = std::max(work_.passes, ready + 1);
      ready_.push_back(is_reduction(node) ? ready + 1 : ready);
    }
  }

  void describe_work(Sizes sizes) {
    const auto extent = [&](const TensorView& view) {
      return in_memory(view.role) && !is_per_row(view) ? element_count(without_repeats(view).dims)
                                                       : 0;
    };
    // Of the largest tensors, the narrowest gives the widest packs.
    const auto is_worse = [&](const TensorView& a, const TensorView& b) {
      return extent(a) != extent(b) ? extent(a) < extent(b) : size_of(a.type) > size_of(b.type);
    };
    work_.leader = std::max_element(tensors_.begin(), tensors_.end(), is_worse) - tensors_.begin();
    work_.whole_tensors = std::max<std::int64_t>(
        1, std::count_if(reads_.begin(), reads_.end(), [&](const TensorView& view) {
          return is_whole(view) && !is_per_row(view);
        }));
    for (const Node& node : region_.nodes)
      work_.cost += is_per_row(node) ? 0 : node.op->element_function().cost;

    const LoopAxes axes = loop_axes(shape_.elements, tensors_);
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      (shape_.rows[axis] == 1 ? work_.reduced : work_.kept).push_back(axes[axis]);
    work_.kept = simplified(work_.kept, work_.leader, tensors_.size(), sizes, 4);
    work_.has_fixed_length = std::any_of(reads_.begin(), reads_.end(), [&](const TensorView& view) {
      return is_row_of_weights(view);
    });
    work_.reduced = simplified(work_.reduced, work_.leader, tensors_.size(), sizes,
                               work_.has_fixed_length ? 1 : 2);
  }

  // Returns the length of the walk over the rows.
  std::int64_t declare_shape() {
    const bool by_columns = team_.fastest == RowTeam::Fastest::kept;
    WalkDigits kept = digits_of(work_.kept);
    WalkDigits reduced = digits_of(work_.reduced);
    WalkDigit& in_packs = (by_columns ? kept : reduced)[0];
    const bool shifted = team_.packs == RowTeam::Packs::shifted;
    if (!shifted) in_packs = {0, in_packs.count / team_.width, team_.width};
    writer_.reach(point_count(work_.kept));
    writer_.reach(point_count(work_.reduced));
    writer_.declare("struct Shape {");
    writer_.declare("  using Kept = ", writer_.walk(kept.size(), kept), ";");
    writer_.declare("  using Reduced = ", writer_.walk(reduced.size(), reduced), ";");
    writer_.declare("  static constexpr int slots = ", team_.slots, ", lanes = ", team_.lanes,
                    ", lane_step = ", by_columns ? team_.slots : 1, ", width = ", team_.width,
                    ", across = ", by_columns ? team_.width : 1, ", batch = ", team_.batch, ";");
    writer_.declare("  static constexpr bool shifted = ", shifted ? "true" : "false", ";");
    if (shifted)
      writer_.declare("  using Leader = ", writer_.strides(work_.kept, work_.leader), ";");
    // A kernel that only reduces starts where its producer ended, and ends where the next reader of
    // the same data will start. Much of that is then in the L2 cache.
    const bool only_reduces =
        std::all_of(tensors_.begin() + static_cast<std::ptrdiff_t>(reads_.size()), tensors_.end(),
                    [&](const TensorView& view) { return is_per_row(view); });
    writer_.declare("  static constexpr bool backwards = ", only_reduces ? "true" : "false", ";");
    writer_.declare("};");
    writer_.declare("using Mine = Rows<Shape>;");
    return walk_length(kept);
  }

  // The template arguments of Rows::load and Rows::store.
  std::string access_text(std::size_t tensor) {
    const std::int64_t widest = widest_access(work_, team_, tensor, tensors_[tensor]);
    const std::string rows = writer_.strides(work_.kept, tensor);
    return cat("<", rows, ", ", writer_.strides(work_.reduced, tensor), ", ",
               std::min(widest, team_.width), ">");
  }

  std::string name_of_input(std::size_t node, const TensorView& input) const {
    const std::optional<std::size_t> producer = producer_of(region_, node, input);
    return producer ? cat("y", *producer) : cat("x", read_number(input));
  }

  void write_node(std::size_t i) {
    const Node& node = region_.nodes[i];
    std::vector<std::string> operands;
    for (const TensorView& input : node.inputs) {
      const std::optional<std::size_t> producer = producer_of(region_, i, input);
      const bool repeats = producer && is_per_row(region_.nodes[*producer]);
      operands.push_back(name_of_input(i, input) + (repeats ? ".at[i % Mine::across]" : ".at[i]"));
    }
    const char* const count = is_per_row(node) ? "Mine::across" : "Mine::count";
    writer_.line("Registers<", node.result().type, ", ", count, "> y", i, ";");
    writer_.line("#pragma unroll");
    writer_.line("for (int i = 0; i < ", count, "; ++i) y", i,
                 ".at[i] = ", expression_of(node, operands), ";");
  }

  std::string combiner_of(const Node& reduction) const {
    return cat(reduction.op->element_function().name, "<", arithmetic_of(reduction), ">");
  }

  void write_row_nodes(std::int64_t pass) {
    for (std::size_t i = 0; i < region_.nodes.size(); ++i) {
      const Node& node = region_.nodes[i];
      if (!is_per_row(node) || ready_[i] != pass) continue;
      if (is_reduction(node)) {
        writer_.line("const auto y", i, " = mine.finish<", combiner_of(node), ", ",
                     node.result().type, ">(t", i, ");");
      } else {
        write_node(i);
      }
    }
  }

  // Adds the whole tensors that must be loaded and computed for a node.
  void require(std::size_t node, std::set<std::size_t>& loads, std::set<std::size_t>& nodes) const {
    for (const TensorView& input : region_.nodes[node].inputs) {
      const std::optional<std::size_t> producer = producer_of(region_, node, input);
      if (!producer) {
        loads.insert(read_number(input));
      } else if (!is_per_row(region_.nodes[*producer]) && nodes.insert(*producer).second) {
        require(*producer, loads, nodes);
      }
    }
  }

  // A long sum is kept in f64, and so is a lone one, which costs nothing more.
  DataType total_type(const Node& reduction) const {
    const std::string name = reduction.op->element_function().name;
    const bool is_exact =
        name == "Min" || name == "Max" || reduction.op->numbers() == Numbers::whole;
    return is_exact || (team_.holds_row && region_.nodes.size() > 1) ? arithmetic_of(reduction)
                                                                     : f64;
  }

  void write_pass(std::int64_t pass) {
    const bool is_last = pass + 1 == work_.passes;
    std::vector<std::size_t> reductions;
    std::set<std::size_t> loads;
    std::set<std::size_t> nodes;
    for (std::size_t i = 0; i < region_.nodes.size(); ++i) {
      const Node& node = region_.nodes[i];
      if (is_reduction(node) && ready_[i] == pass + 1) {
        reductions.push_back(i);
        writer_.line("auto t", i, " = Mine::start<", combiner_of(node), ", ", total_type(node),
                     ">();");
      } else if (is_last && !is_per_row(node) && region_.stores(node.result())) {
        nodes.insert(i);
      } else {
        continue;
      }
      require(i, loads, nodes);
    }

    for (std::size_t i = 0; team_.loads_ahead && i < reads_.size(); ++i) {
      if (!is_per_row(reads_[i])) loads.insert(i);
    }

    const char* const first = team_.holds_row ? "0" : "first";
    if (!team_.holds_row) {
      loaded_.clear();
      computed_.clear();
      writer_.line("for (Index first = 0; first < Mine::packs(); first += Mine::step) {");
    }
    for (const std::size_t i : loads) {
      if (loaded_.insert(i).second)
        writer_.line("const auto x", i, " = mine.load", access_text(i), "(", sources_[i], ", ",
                     first, ");");
    }
    for (const std::size_t i : nodes) {
      if (computed_.insert(i).second) write_node(i);
    }
    for (const std::size_t i : reductions) {
      const Node& node = region_.nodes[i];
      writer_.line("mine.add<", combiner_of(node), ">(t", i, ", ", name_of_input(i, node.inputs[0]),
                   ", ", first, ");");
    }
    for_each_store([&](std::size_t node, std::size_t tensor) {
      if (is_last && !is_per_row(region_.nodes[node]))
        writer_.line("mine.store", access_text(tensor), "(", writer_.target(tensors_[tensor]),
                     ", y", node, ", ", first, ");");
    });
    if (!team_.holds_row) writer_.line("}");
  }

  const Region& region_;
  RowShape shape_;
  TensorViews reads_;
  TensorViews tensors_;  // The reads, and then each result that is stored.
  KernelWriter writer_;
  std::vector<std::int64_t> ready_;  // For each node, the first pass that can use its result.
  RowWork work_;
  RowTeam team_;
  std::vector<std::string> sources_;
  // What is in scope from earlier passes.
  std::set<std::size_t> loaded_;
  std::set<std::size_t> computed_;
};

}  // namespace

GlueKernel row_kernel(const Region& region, Sizes sizes) {
  return RowKernel(region, sizes).write();
}

}  // namespace cudnnkit::detail
