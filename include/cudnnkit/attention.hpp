#pragma once

#include <cstdint>
#include <cudnnkit/value.hpp>
#include <optional>
#include <utility>

namespace cudnnkit {

/// Where the diagonal of a causal mask starts, if there are more keys than queries.
enum class Corner {
  top_left,      ///< The first query sees one key.
  bottom_right,  ///< The last query sees every key, as when decoding.
};

/// The options of `Graph::attention`. A key and a value that no query sees may hold anything.
class Attention {
 public:
  struct Result {
    Value o;
    /// [B, H, Sq, 1] in f32 or f64: the logarithm of each softmax's denominator. They cost nothing
    /// unless they are read.
    Value statistics;
  };
  struct Gradients {
    Value dq;
    Value dk;
    Value dv;
    std::optional<Value> dbias;  ///< If there is a bias.
  };

  /// Default 1 / sqrt(D).
  Attention& scale(double value) & { return scale_ = value, *this; }
  Attention scale(double value) && { return std::move(scale(value)); }
  /// A query sees no key past the diagonal. With lengths, the bottom right is each sample's own.
  Attention& causal(Corner corner = Corner::top_left) & { return causal_ = corner, *this; }
  Attention causal(Corner corner = Corner::top_left) && { return std::move(causal(corner)); }
  /// With `causal`: it sees only this many keys, the one on the diagonal among them.
  Attention& window(std::int64_t keys) & { return window_ = keys, *this; }
  Attention window(std::int64_t keys) && { return std::move(window(keys)); }
  /// Added to the scaled scores. It broadcasts to [B, H, Sq, Skv].
  Attention& bias(const Value& value) & { return bias_ = value, *this; }
  Attention bias(const Value& value) && { return std::move(bias(value)); }
  /// A query sees a key only where this is not 0. It broadcasts as the bias does.
  Attention& mask(const Value& value) & { return mask_ = value, *this; }
  Attention mask(const Value& value) && { return std::move(mask(value)); }
  /// How many keys each sample has, as B whole numbers. They are clamped to 0 and Skv.
  Attention& key_lengths(const Value& value) & { return key_lengths_ = value, *this; }
  Attention key_lengths(const Value& value) && { return std::move(key_lengths(value)); }
  /// The same for the queries. One past its length sees no key.
  Attention& query_lengths(const Value& value) & { return query_lengths_ = value, *this; }
  Attention query_lengths(const Value& value) && { return std::move(query_lengths(value)); }
  /// Applies `Graph::dropout` to the weights. cuDNN's mask is another, so this is never fused.
  Attention& dropout(double probability, const Value& seed) & {
    return dropout_ = probability, seed_ = seed, *this;
  }
  Attention dropout(double probability, const Value& seed) && {
    return std::move(dropout(probability, seed));
  }

  std::optional<double> scale() const { return scale_; }
  std::optional<Corner> corner() const { return causal_; }
  std::optional<std::int64_t> window() const { return window_; }
  const std::optional<Value>& bias() const { return bias_; }
  const std::optional<Value>& mask() const { return mask_; }
  const std::optional<Value>& key_lengths() const { return key_lengths_; }
  const std::optional<Value>& query_lengths() const { return query_lengths_; }
  double dropout() const { return dropout_; }
  const std::optional<Value>& seed() const { return seed_; }

 private:
  std::optional<double> scale_;
  std::optional<Corner> causal_;
  std::optional<std::int64_t> window_;
  std::optional<Value> bias_;
  std::optional<Value> mask_;
  std::optional<Value> key_lengths_;
  std::optional<Value> query_lengths_;
  double dropout_ = 0;
  std::optional<Value> seed_;
};

}  // namespace cudnnkit
