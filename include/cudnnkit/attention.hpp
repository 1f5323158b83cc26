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
  /// How many keys a query sees on each side of the diagonal.
  struct Band {
    std::int64_t before = 0;
    std::int64_t after = 0;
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
  /// A window on both sides: a query sees the key on the diagonal, and this many before and after
  /// it.
  Attention& band(std::int64_t before, std::int64_t after, Corner corner = Corner::top_left) & {
    return causal_ = corner, band_ = {before, after}, *this;
  }
  Attention band(std::int64_t before, std::int64_t after, Corner corner = Corner::top_left) && {
    return std::move(band(before, after, corner));
  }
  /// Each scaled score s becomes limit * tanh(s / limit), before anything is added to it.
  Attention& soft_cap(double limit) & { return soft_cap_ = limit, *this; }
  Attention soft_cap(double limit) && { return std::move(soft_cap(limit)); }
  /// H slopes. A score falls by its head's slope for each key between it and the diagonal.
  Attention& alibi(const Value& slopes) & { return slopes_ = slopes, *this; }
  Attention alibi(const Value& slopes) && { return std::move(alibi(slopes)); }
  /// H scores, each of which joins its head's softmaxes as a key whose value is 0.
  Attention& sinks(const Value& scores) & { return sinks_ = scores, *this; }
  Attention sinks(const Value& scores) && { return std::move(sinks(scores)); }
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
  /// k and v are then [pages, Hk, page size, D], and the table is [B, P]: each sample's pages, in
  /// order. An entry that no query needs may hold anything. There is no gradient.
  Attention& paged(const Value& table) & { return page_table_ = table, *this; }
  Attention paged(const Value& table) && { return std::move(paged(table)); }
  /// The samples lie end to end in tensors with a batch of 1. Each list has B + 1 positions, which
  /// must not fall: where each sample starts, and where the last one ends.
  Attention& ragged(const Value& query_offsets, const Value& key_offsets) & {
    return query_offsets_ = query_offsets, key_offsets_ = key_offsets, *this;
  }
  Attention ragged(const Value& query_offsets, const Value& key_offsets) && {
    return std::move(ragged(query_offsets, key_offsets));
  }
  /// The same for the queries alone, where the keys are `paged`.
  Attention& ragged(const Value& query_offsets) & {
    return query_offsets_ = query_offsets, key_offsets_.reset(), *this;
  }
  Attention ragged(const Value& query_offsets) && { return std::move(ragged(query_offsets)); }
  /// Applies `Graph::dropout` to the weights. cuDNN's mask is another, so it never runs this.
  Attention& dropout(double probability, const Value& seed) & {
    return dropout_ = probability, seed_ = seed, *this;
  }
  Attention dropout(double probability, const Value& seed) && {
    return std::move(dropout(probability, seed));
  }

  std::optional<double> scale() const { return scale_; }
  std::optional<Corner> corner() const { return causal_; }
  std::optional<std::int64_t> window() const { return window_; }
  const std::optional<Band>& band() const { return band_; }
  std::optional<double> soft_cap() const { return soft_cap_; }
  const std::optional<Value>& alibi() const { return slopes_; }
  const std::optional<Value>& sinks() const { return sinks_; }
  const std::optional<Value>& page_table() const { return page_table_; }
  const std::optional<Value>& query_offsets() const { return query_offsets_; }
  const std::optional<Value>& key_offsets() const { return key_offsets_; }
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
  std::optional<Band> band_;
  std::optional<double> soft_cap_;
  std::optional<Value> slopes_;
  std::optional<Value> sinks_;
  std::optional<Value> page_table_;
  std::optional<Value> query_offsets_;
  std::optional<Value> key_offsets_;
  std::optional<Value> bias_;
  std::optional<Value> mask_;
  std::optional<Value> key_lengths_;
  std::optional<Value> query_lengths_;
  double dropout_ = 0;
  std::optional<Value> seed_;
};

}  // namespace cudnnkit
