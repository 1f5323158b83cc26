#include "backend/problems.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {
namespace {

// A plan for a profile never runs, so its pointers need only be addresses.
void* address(std::uintptr_t megabytes, std::uintptr_t bytes = 0) {
  return reinterpret_cast<void*>((megabytes << 20) + bytes);
}

void refused(const VariantPackBuilder& builder, std::initializer_list<std::string> words,
             int line = __builtin_LINE()) {
  test::expect_error(
      ErrorKind::invalid_binding, words, [&] { return builder.build(); }, __FILE__, line);
}

struct Planned : test::SmallConv {
  // Tensor cores want channels last, so engines take this layout through their workspace.
  Planned() : SmallConv(f16, packed) {}

  static ExecutionPlan plan_with_workspace(const OperationGraph& graph) {
    for (const EngineConfig& config : HeuristicsBuilder(graph).build().configs()) {
      const ExecutionPlan plan = ExecutionPlanBuilder(config).build();
      if (plan.workspace_size() > 0) return plan;
    }
    throw std::logic_error("no plan needs a workspace");
  }

  VariantPackBuilder inputs() const {
    return VariantPackBuilder(plan)
        .bind(x, address(1))
        .bind(w, address(2))
        .workspace(address(4), plan.workspace_size());
  }
  VariantPackBuilder all() const { return inputs().bind(y, address(3)); }

  ExecutionPlan plan = plan_with_workspace(on(DeviceProfile::named("a100")));
};

TEST_CASE_FIXTURE(Planned, "a variant pack names a bad binding") {
  CHECK(all().build().plan().raw() == plan.raw());
  refused(inputs(), {"y [2,16,12,12]", "missing"});
  refused(inputs().bind(y, nullptr), {"y [", "null"});
  refused(inputs().bind(y, address(3, 4)), {"y [", "aligned to 4 bytes, not 16"});
  refused(inputs().value(y, 1), {"use bind"});
  refused(all().bind(w, address(5)), {"w [", "twice"});
  refused(all().bind(test::tensor("other", {1, 1}), address(5)), {"other", "not a tensor of"});
  refused(all().bind(TensorBuilder("t", f32, {1, 1}).make_virtual().build(), address(5)),
          {"virtual"});
}

TEST_CASE_FIXTURE(Planned, "a convolution's output may not overlap an input") {
  refused(inputs().bind(y, address(1)), {"output y", "overlaps x"});
  refused(inputs().bind(y, address(2, 64)), {"overlaps w"});
}

TEST_CASE_FIXTURE(Planned, "a variant pack names a bad workspace") {
  const std::size_t bytes = plan.workspace_size();
  refused(all().workspace(address(4), bytes - 1), {"too small", std::to_string(bytes)});
  refused(all().workspace(nullptr, bytes), {"workspace", "null"});
  refused(all().workspace(address(4, 1), bytes), {"workspace", "misaligned"});
  refused(all().workspace(address(3), bytes), {"workspace", "overlaps y"});
}

}  // namespace
}  // namespace cudnnkit::backend
