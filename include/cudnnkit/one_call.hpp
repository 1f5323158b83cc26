#pragma once

#include <cudnnkit/context.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/plan.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/view.hpp>
#include <type_traits>

// Each function plans on first sight of a problem, queues the work on the context's stream, and
// returns the plan it used, whose report gives the route. Alignment is read from the pointers.
namespace cudnnkit {

/// output = alpha * result + beta * output. With beta 0 the old output is not read.
struct Blend {
  double alpha = 1;
  double beta = 0;
};

/// c = a b. Leading sizes broadcast as in NumPy.
CUDNNKIT_API Plan matmul(Context& context, const View& a, const View& b, const View& c,
                         const Policy& policy = {}, Blend blend = {});

/// y = x convolved with w.
CUDNNKIT_API Plan conv(Context& context, const View& x, const View& w, const View& y,
                       const Conv& conv = {}, const Policy& policy = {}, Blend blend = {});

/// dx = the gradient of a convolution's x.
CUDNNKIT_API Plan dgrad(Context& context, const View& dy, const View& w, const View& dx,
                        const Conv& conv = {}, const Policy& policy = {}, Blend blend = {});

/// dw = the gradient of a convolution's w.
CUDNNKIT_API Plan wgrad(Context& context, const View& x, const View& dy, const View& dw,
                        const Conv& conv = {}, const Policy& policy = {}, Blend blend = {});

namespace detail {
// Only a named Blend selects the overloads below, so that a bare {} still means the default policy.
template <class B>
using IfBlend = std::enable_if_t<std::is_same_v<B, Blend>>;
}  // namespace detail

/// The same four with a `Blend`, under the default policy.
template <class B, class = detail::IfBlend<B>>
Plan matmul(Context& context, const View& a, const View& b, const View& c, B blend) {
  return matmul(context, a, b, c, Policy{}, blend);
}
template <class B, class = detail::IfBlend<B>>
Plan conv(Context& context, const View& x, const View& w, const View& y, const Conv& geometry,
          B blend) {
  return conv(context, x, w, y, geometry, Policy{}, blend);
}
template <class B, class = detail::IfBlend<B>>
Plan dgrad(Context& context, const View& dy, const View& w, const View& dx, const Conv& geometry,
           B blend) {
  return dgrad(context, dy, w, dx, geometry, Policy{}, blend);
}
template <class B, class = detail::IfBlend<B>>
Plan wgrad(Context& context, const View& x, const View& dy, const View& dw, const Conv& geometry,
           B blend) {
  return wgrad(context, x, dy, dw, geometry, Policy{}, blend);
}

}  // namespace cudnnkit
