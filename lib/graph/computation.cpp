#include "graph/computation.hpp"

#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

std::string title_of(const Computation& what) {
  if (what.kind == OperationKind::pointwise) return name_of(what.pointwise.mode());
  if (what.kind == OperationKind::reduce) return cat(name_of(what.reduce), " reduce");
  if (multiplies(what.kind)) return name_of(what.kind);
  return cat(name_of(what.pool.mode()), " ", name_of(what.kind));
}

void add_to_key(Key& key, const Computation& what) {
  key.add(what.kind);
  if (is_conv(what.kind)) {
    key.add(what.conv);
  } else if (what.kind == OperationKind::pointwise) {
    const Pointwise& op = what.pointwise;
    key.add(op.mode(), op.lower_clip(), op.upper_clip(), op.slope(), op.alpha(), op.beta(),
            op.axis());
  } else if (what.kind == OperationKind::reduce) {
    key.add(what.reduce);
  } else if (what.kind != OperationKind::matmul) {
    const Pool& pool = what.pool;
    key.add(pool.mode(), pool.window(), pool.stride(), pool.padding(), pool.post_padding());
  }
}

}  // namespace cudnnkit::detail
