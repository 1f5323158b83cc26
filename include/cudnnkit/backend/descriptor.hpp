#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/attribute_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cudnnkit::detail {
struct Access;
struct DescriptorState;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// Any cuDNN backend descriptor: create, set, finalize, get. Copies share it, and it keeps alive
/// the descriptors set on it. A failure throws an Error that names the descriptor, the attribute,
/// the values, cuDNN's status and cuDNN's own text.
class CUDNNKIT_API Descriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  /// `label` is the name that errors use.
  explicit Descriptor(cudnnBackendDescriptorType_t type, std::string label = {});
  Descriptor(const Descriptor&) = default;
  Descriptor& operator=(const Descriptor&) = default;

  /// The type tag and count follow from the value. Any integer is given the width cuDNN wants.
  template <class T,
            class = std::enable_if_t<std::is_scalar_v<T> || std::is_same_v<T, cudnnFraction_t>>>
  Descriptor& set(Attribute attribute, T value) & {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      return set_integer(attribute, static_cast<std::int64_t>(value));
    } else {
      return set_raw(attribute, detail::attribute_type<T>(), 1, &value);
    }
  }
  template <class T,
            class = std::enable_if_t<std::is_scalar_v<T> || std::is_same_v<T, cudnnFraction_t>>>
  Descriptor set(Attribute attribute, T value) && {
    return set(attribute, value);
  }
  template <class T>
  Descriptor& set(Attribute attribute, const std::vector<T>& values) & {
    if constexpr (std::is_integral_v<T>) {
      const std::vector<std::int64_t> wide(values.begin(), values.end());
      return set_raw(attribute, CUDNN_TYPE_INT64, wide.size(), wide.data());
    } else {
      return set_raw(attribute, detail::attribute_type<T>(), values.size(), values.data());
    }
  }
  template <class T>
  Descriptor set(Attribute attribute, const std::vector<T>& values) && {
    return set(attribute, values);
  }
  Descriptor& set(Attribute attribute, const Dims& values) &;
  Descriptor set(Attribute attribute, const Dims& values) && { return set(attribute, values); }
  Descriptor& set(Attribute attribute, const std::string& text) &;
  Descriptor set(Attribute attribute, const std::string& text) && { return set(attribute, text); }
  Descriptor& set(Attribute attribute, const char* text) &;
  Descriptor set(Attribute attribute, const char* text) && { return set(attribute, text); }
  Descriptor& set(Attribute attribute, const Descriptor& descriptor) &;
  Descriptor set(Attribute attribute, const Descriptor& descriptor) && {
    return set(attribute, descriptor);
  }
  Descriptor& set(Attribute attribute, const std::vector<Descriptor>& descriptors) &;
  Descriptor set(Attribute attribute, const std::vector<Descriptor>& descriptors) && {
    return set(attribute, descriptors);
  }
  /// cudnnBackendSetAttribute as it is. Descriptors passed this way are not kept alive.
  Descriptor& set_raw(Attribute attribute, cudnnBackendAttributeType_t type, std::size_t count,
                      const void* values) &;
  Descriptor set_raw(Attribute attribute, cudnnBackendAttributeType_t type, std::size_t count,
                     const void* values) && {
    return set_raw(attribute, type, count, values);
  }

  /// After this, attributes can be read and no longer set.
  Descriptor& finalize() &;
  Descriptor finalize() && { return finalize(); }

  template <class T>
  T get(Attribute attribute) const {
    T value{};
    get_raw(attribute, detail::attribute_type<T>(), 1, &value);
    return value;
  }
  template <class T>
  std::vector<T> get_all(Attribute attribute) const {
    std::vector<T> values(capacity_for(attribute, detail::attribute_type<T>()));
    values.resize(get_raw(attribute, detail::attribute_type<T>(), values.size(), values.data()));
    return values;
  }
  std::string get_text(Attribute attribute) const;
  /// cuDNN fills descriptors that the caller creates, so their type must be given.
  std::vector<Descriptor> get_descriptors(Attribute attribute,
                                          cudnnBackendDescriptorType_t type) const;
  /// cudnnBackendGetAttribute as it is. Returns the number of values written.
  std::size_t get_raw(Attribute attribute, cudnnBackendAttributeType_t type, std::size_t capacity,
                      void* values) const;

  cudnnBackendDescriptorType_t type() const;
  /// Throws broken_installation if a builder made it for a newer cuDNN than the one that is loaded.
  cudnnBackendDescriptor_t raw() const;

 private:
  friend struct detail::Access;

  explicit Descriptor(std::shared_ptr<detail::DescriptorState> state) : state_(std::move(state)) {}
  Descriptor& set_integer(Attribute attribute, std::int64_t value);
  std::size_t capacity_for(Attribute attribute, cudnnBackendAttributeType_t type) const;

  std::shared_ptr<detail::DescriptorState> state_;
};

/// The base of everything that a builder makes: a finalized descriptor.
class Object {
 public:
  /// For reading attributes that have no accessor, or setting this object on another descriptor.
  const Descriptor& descriptor() const { return descriptor_; }
  cudnnBackendDescriptor_t raw() const { return descriptor_.raw(); }

 protected:
  explicit Object(const Descriptor& descriptor) : descriptor_(descriptor) {}

 private:
  Descriptor descriptor_;
};

}  // namespace cudnnkit::backend
