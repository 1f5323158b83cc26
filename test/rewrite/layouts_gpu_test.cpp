#include <doctest/doctest.h>

#include <array>
#include <cudnnkit/one_call.hpp>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "support/device_buffer.hpp"
#include "support/known_conv.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

Graph convolution(OperationKind kind, const std::array<Layout, 3>& layouts) {
  const Dims x{2, 3, 6, 7};
  const Dims w{5, 3, 3, 2};
  const Dims y{2, 5, 4, 6};
  Graph g;
  if (kind == OperationKind::conv) {
    g.output("y", g.conv(g.input("x", x, layouts[0]), g.input("w", w, layouts[1])), layouts[2]);
  } else if (kind == OperationKind::dgrad) {
    g.output("dx", g.dgrad(g.input("dy", y, layouts[2]), g.input("w", w, layouts[1]), x),
             layouts[0]);
  } else {
    g.output("dw", g.wgrad(g.input("x", x, layouts[0]), g.input("dy", y, layouts[2]), w),
             layouts[1]);
  }
  return g;
}

TEST_CASE("all 24 layouts of each of x, w and y, for conv, dgrad and wgrad") {
  const std::array<Dims, 3> dims{Dims{2, 3, 6, 7}, Dims{5, 3, 3, 2}, Dims{2, 5, 4, 6}};
  Context context;
  int tried = 0;
  for (const OperationKind kind :
       {OperationKind::conv, OperationKind::dgrad, OperationKind::wgrad}) {
    for (std::size_t tensor = 0; tensor < 3; ++tensor) {
      Dims order = iota(4);
      do {
        INFO(cat("tensor ", tensor, " in the order ", order));
        std::array<Layout, 3> layouts{packed, packed, packed};
        layouts[tensor] = Layout::strided(strides_in_order(dims[tensor], order));
        test::checked(context, convolution(kind, layouts));
        ++tried;
      } while (std::next_permutation(order.begin(), order.end()));
    }
  }
  CHECK(tried == 216);
}

TEST_CASE("TensorFlow's convolution with an HWIO filter gives 128 of 128") {
  const auto floats = [](const std::vector<double>& values) {
    return std::vector<float>(values.begin(), values.end());
  };
  const test::DeviceBuffer<> x(floats(test::known_conv::x));
  const test::DeviceBuffer<> w(floats(test::known_conv::w));
  const test::DeviceBuffer<> y(128);
  Context context;
  for (const Policy& policy : {Policy{}, Policy{}.route_for(DeviceProfile::named("v100"))}) {
    y.spoil();
    conv(context, view(x.data(), {1, 1, 8, 8}), view(w.data(), {2, 1, 3, 3}, hwio),
         view(y.data(), {1, 2, 8, 8}), Conv{}.padding(1), policy);
    CHECK(y.read() == floats(test::known_conv::y));
  }
}

}  // namespace
}  // namespace cudnnkit::detail
