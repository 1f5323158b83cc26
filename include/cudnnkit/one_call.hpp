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

}  // namespace cudnnkit
