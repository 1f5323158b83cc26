#pragma once

#include <cudnnkit/context.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/plan.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/view.hpp>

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

/// The same four with a blend and the default policy. They are templates so that a bare {} in that
/// place still means a policy.
template <class = void>
Plan matmul(Context& context, const View& a, const View& b, const View& c, Blend blend) {
  return matmul(context, a, b, c, Policy{}, blend);
}
template <class = void>
Plan conv(Context& context, const View& x, const View& w, const View& y, const Conv& geometry,
          Blend blend) {
  return conv(context, x, w, y, geometry, Policy{}, blend);
}
template <class = void>
Plan dgrad(Context& context, const View& dy, const View& w, const View& dx, const Conv& geometry,
           Blend blend) {
  return dgrad(context, dy, w, dx, geometry, Policy{}, blend);
}
template <class = void>
Plan wgrad(Context& context, const View& x, const View& dy, const View& dw, const Conv& geometry,
           Blend blend) {
  return wgrad(context, x, dy, dw, geometry, Policy{}, blend);
}

}  // namespace cudnnkit
