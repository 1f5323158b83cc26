// The rules of the operations that slide a window: convolution and pooling.
#include <algorithm>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

// Checks the settings of one operation on one x.
class WindowRules {
 public:
  WindowRules(std::string_view operation, const Named& x) : operation_(operation), x_(x) {
    check_size(operation, x);
    if (x.dims.size() < 3 || x.dims.size() > 5) {
      invalid(operation, ": ", x, " has rank ", x.dims.size(),
              ", but needs rank 3 to 5: N, C, then 1 to 3 spatial sizes. Use 1 for a single image "
              "or channel.");
    }
  }

  std::size_t spatial() const { return x_.dims.size() - 2; }

  Dims per_dimension(std::string_view setting, const Dims& values, std::int64_t least) const {
    if (values.size() != 1 && values.size() != spatial()) {
      invalid(operation_, ": ", setting, " ", values, " has ", values.size(), " values, but ", x_,
              " has ", spatial(), " spatial dimension(s). Give one value, or one for each.");
    }
    for (const std::int64_t value : values) {
      if (value < least) {
        invalid(operation_, ": ", setting, " ", value, " for ", x_, " must be at least ", least,
                least == 1 ? ". 1 is the plain case: it skips nothing."
                           : ". To crop, slice the tensor.");
      }
      if (value > max_int32) {
        invalid(operation_, ": ", setting, " ", value, " is too large: the limit is 2^31 - 1.");
      }
    }
    return values.size() == 1 ? filled(spatial(), values[0]) : values;
  }

  // How many windows of `reach` elements fit along spatial dimension `i`.
  template <class Geometry>
  std::int64_t positions(std::size_t i, std::int64_t reach, const Geometry& geometry,
                         const std::string& window) const {
    const std::int64_t size = x_.dims[2 + i];
    const std::int64_t padded = size + geometry.padding()[i] + geometry.post_padding()[i];
    if (padded < reach) {
      invalid(operation_, ": on axis ", 2 + i, ", ", x_, " has ", size, " elements, ", padded,
              " with padding, but ", window, " covers ", reach, ". Add padding of at least ",
              divide_up<std::int64_t>(reach - size, 2), " on each side, or use a smaller window.");
    }
    return (padded - reach) / geometry.stride()[i] + 1;
  }

 private:
  std::string_view operation_;
  const Named& x_;
};

// The sizes that were meant, if they were given in memory order with the channels last.
Dims channels_second(Dims dims) {
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return dims;
}

std::string channel_remedy(const Named& x, const Named& w, std::int64_t groups) {
  const std::size_t last = x.dims.size() - 1;
  const std::int64_t channels = x.dims[1];
  const auto fits = [&](std::int64_t total, std::int64_t per_group) {
    return total % groups == 0 && total / groups == per_group;
  };
  std::vector<std::string> guesses;
  if (fits(x.dims[last], w.dims[1]) || fits(x.dims[last], w.dims[last])) {
    guesses.push_back(cat("Sizes go in N,C,H,W order even for NHWC data: did you mean ", x.name,
                          " ", channels_second(x.dims), " with channels_last?"));
  }
  if (fits(channels, w.dims[last - 1]) || fits(x.dims[last], w.dims[last - 1])) {
    Dims meant = sublist(w.dims, 0, last - 1);
    meant = inserted(inserted(meant, 0, w.dims[last - 1]), 0, w.dims[last]);
    guesses.push_back(cat("Filter sizes go in K,C,R,S order even for HWIO data: did you mean ",
                          w.name, " ", meant, " with hwio?"));
  } else if (fits(channels, w.dims[last])) {
    guesses.push_back(cat("Filter sizes go in K,C,R,S order: did you mean ", w.name, " ",
                          channels_second(w.dims), " with channels_last?"));
  }
  const bool divides = channels > 0 && w.dims[1] > 0 && channels % w.dims[1] == 0;
  guesses.push_back(
      divides && w.dims[0] % (channels / w.dims[1]) == 0
          ? cat("For a grouped convolution, set groups to ", channels / w.dims[1], ".")
          : "The filter's second size is the channels divided by groups.");
  return join(guesses, " ");
}

void check_channels(std::string_view operation, const Named& x, const Named& w,
                    std::int64_t groups) {
  if (groups < 1 || groups > max_int32) {
    invalid(operation, ": groups ", groups,
            " must be from 1 to 2^31 - 1. A plain convolution has 1.");
  }
  if (x.dims[1] % groups != 0 || x.dims[1] / groups != w.dims[1]) {
    invalid(operation, ": ", x, " has ", x.dims[1], " channels but ", w, " expects ", w.dims[1],
            groups > 1 ? cat(" in each of ", groups, " groups") : "", ". ",
            channel_remedy(x, w, groups));
  }
  if (w.dims[0] % groups != 0) {
    invalid(operation, ": ", w, " has ", w.dims[0], " output channels, which do not divide into ",
            groups, " groups. Make its first size a multiple of ", groups, ", or change groups.");
  }
}

// Lengthens the padding after spatial dimension `i` to the end of the last window that `ceil`
// gives.
void pad_for_last_window(Pool& geometry, std::size_t i, std::int64_t size, std::int64_t window) {
  const std::int64_t stride = geometry.stride()[i];
  const std::int64_t data_end = geometry.padding()[i] + size;
  Dims after = geometry.post_padding();
  const std::int64_t room = data_end + after[i] - window;
  const std::int64_t start = (room + stride - 1) / stride * stride;
  if (room + stride > 0 && start < data_end) after[i] = start + window - data_end;
  geometry.post_padding(after);
}

template <class Geometry>
std::string geometry_text(const Geometry& geometry) {
  return cat("padding ", geometry.padding(), " before and ", geometry.post_padding(),
             " after, stride ", geometry.stride());
}

}  // namespace

Resolved<Conv> resolve_conv(std::string_view operation, const Named& x, const Named& w,
                            const Conv& conv) {
  check_enumerator(conv.mode());
  const WindowRules rules(operation, x);
  check_size(operation, w);
  if (w.dims.size() != x.dims.size()) {
    invalid(operation, ": ", x, " has rank ", x.dims.size(), " but ", w, " has rank ",
            w.dims.size(), ". A filter's sizes are K, C/groups, then one for each of the ",
            rules.spatial(), " spatial dimension(s).");
  }
  check_channels(operation, x, w, conv.groups());
  Resolved<Conv> out{conv, {x.dims[0], w.dims[0]}};
  out.geometry.padding(rules.per_dimension("padding", conv.padding(), 0))
      .post_padding(rules.per_dimension("post padding", conv.post_padding(), 0))
      .stride(rules.per_dimension("stride", conv.stride(), 1))
      .dilation(rules.per_dimension("dilation", conv.dilation(), 1));
  for (std::size_t i = 0; i < rules.spatial(); ++i) {
    const std::int64_t taps = w.dims[2 + i];
    if (taps < 1 || taps > max_int32) {
      invalid(operation, ": each spatial size of the filter ", w, " must be from 1 to 2^31 - 1.");
    }
    const std::int64_t dilation = out.geometry.dilation()[i];
    const std::string window = cat(w, dilation > 1 ? cat(" with dilation ", dilation) : "");
    out.y.push_back(rules.positions(i, (taps - 1) * dilation + 1, out.geometry, window));
  }
  check_size(operation, {"the result", out.y});
  return out;
}

Conv resolve_conv(std::string_view operation, const Named& x, const Named& w, const Named& y,
                  const Conv& conv) {
  const Resolved<Conv> resolved = resolve_conv(operation, x, w, conv);
  check_result(operation, y, resolved.y,
               cat(x, " and ", w, " with ", geometry_text(resolved.geometry), " and dilation ",
                   resolved.geometry.dilation()));
  return resolved.geometry;
}

TransposedConv resolve_conv_transpose(const Named& y, const Named& w, const Conv& conv,
                                      const Dims& output_padding) {
  constexpr const char* operation = "conv_transpose";
  const WindowRules rules(operation, y);
  if (w.dims.size() != y.dims.size() || w.dims[0] != y.dims[1]) {
    invalid(
        operation, ": ", w, " does not fit ", y, ". Its sizes are the ", y.dims[1],
        " input channels, the output channels of one group, then one for each spatial dimension.");
  }
  if (conv.groups() < 1 || y.dims[1] % conv.groups() != 0)
    invalid(operation, ": the channels of ", y, " do not divide into ", conv.groups(), " groups.");
  const Dims stride = rules.per_dimension("stride", conv.stride(), 1);
  const Dims dilation = rules.per_dimension("dilation", conv.dilation(), 1);
  const Dims before = rules.per_dimension("padding", conv.padding(), 0);
  Dims after = rules.per_dimension("post padding", conv.post_padding(), 0);
  const Dims extra = rules.per_dimension("output padding", output_padding, 0);
  Dims dims{y.dims[0], element_count({w.dims[1], conv.groups()})};
  Dims zeros{0, 0};
  for (std::size_t i = 0; i < rules.spatial(); ++i) {
    if (extra[i] >= std::max(stride[i], dilation[i]))
      invalid(operation, ": the output padding ", extra[i], " must be less than the stride, ",
              stride[i], ", or the dilation, ", dilation[i],
              ". For a longer result, use less post padding.");
    if (std::max(y.dims[2 + i], w.dims[2 + i]) > max_int32)
      invalid(operation, ": the spatial sizes of ", y, " and ", w, " must be below 2^31.");
    dims.push_back((y.dims[2 + i] - 1) * stride[i] + (w.dims[2 + i] - 1) * dilation[i] + 1 -
                   before[i] - after[i] + extra[i]);
    if (dims[2 + i] < 1 || y.dims[2 + i] < 1)
      invalid(operation, ": on axis ", 2 + i, ", the padding leaves nothing of ", y, ". Use less.");
    // Output padding undoes post padding. A whole stride more is a window that y has no element
    // for.
    const std::int64_t undone = extra[i] < stride[i] ? 0 : std::min(extra[i], after[i]);
    after[i] -= undone;
    zeros.push_back((extra[i] - undone) / stride[i]);
  }
  return {dims,
          after == rules.per_dimension("post padding", conv.post_padding(), 0)
              ? conv
              : Conv(conv).post_padding(after),
          zeros};
}

Resolved<Pool> resolve_pool(std::string_view operation, const Named& x, const Pool& pool) {
  check_enumerator(pool.mode());
  check_enumerator(pool.rounding());
  const WindowRules rules(operation, x);
  Resolved<Pool> out{{pool.mode(), rules.per_dimension("window", pool.window(), 1)},
                     {x.dims[0], x.dims[1]}};
  out.geometry.stride(rules.per_dimension("stride", pool.stride(), 1))
      .padding(rules.per_dimension("padding", pool.padding(), 0))
      .post_padding(rules.per_dimension("post padding", pool.post_padding(), 0))
      .dilation(rules.per_dimension("dilation", pool.dilation(), 1));
  check_size(operation, {"the window", out.geometry.window()});
  for (std::size_t i = 0; i < rules.spatial(); ++i) {
    const std::int64_t dilation = out.geometry.dilation()[i];
    const std::int64_t window = (out.geometry.window()[i] - 1) * dilation + 1;
    if (window > 1 && out.geometry.padding()[i] > 0 && x.dims[2 + i] < dilation && dilation > 1) {
      invalid(operation, ": on axis ", 2 + i, ", a dilation of ", dilation,
              " could step over all of ", x,
              " and leave a window with padding alone. Use less dilation, or no padding.");
    }
    const std::int64_t padding =
        std::max(out.geometry.padding()[i], out.geometry.post_padding()[i]);
    if (padding >= window || x.dims[2 + i] == 0) {
      invalid(
          operation, ": on axis ", 2 + i, " of ", x, ", a window of ", window, " with padding ",
          padding,
          " could hold padding alone. Keep the padding below the window, and the size above 0.");
    }
    if (pool.rounding() == PoolRounding::ceil)
      pad_for_last_window(out.geometry, i, x.dims[2 + i], window);
    out.y.push_back(rules.positions(i, window, out.geometry, "the window"));
  }
  check_size(operation, {"the result", out.y});
  return out;
}

std::optional<Dims> counted_post_padding(const Pool& given, const Pool& resolved) {
  const Dims& after = given.post_padding();
  const Dims counted = after.size() == 1 ? filled(resolved.window().size(), after[0]) : after;
  if (given.mode() != PoolMode::average || counted == resolved.post_padding()) return std::nullopt;
  return counted;
}

Pool resolve_pool(std::string_view operation, const Named& x, const Named& y, const Pool& pool) {
  const Resolved<Pool> resolved = resolve_pool(operation, x, pool);
  check_result(
      operation, y, resolved.y,
      cat(x, " with window ", resolved.geometry.window(), ", ", geometry_text(resolved.geometry)));
  return resolved.geometry;
}

}  // namespace cudnnkit::detail
