#pragma once

#include <utility>

namespace cudnnkit::detail {

// The one friend of the public classes. Templates, so that this header depends on none of them.
struct Access {
  // Never defined. Without it Clang calls private fields unused wherever no template below is used.
  static void defined_elsewhere();

  template <class T, class... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }

  // clang-format off
  template <class T> static auto& state(T& object) { return object.state_; }
  template <class T> static auto& data(T& object) { return object.data_; }
  template <class T> static auto& graph(T& object) { return object.graph_; }
  template <class T> static auto& id(T& object) { return object.id_; }
  template <class T> static auto& name(T& object) { return object.name_; }
  template <class T> static auto& executable(T& object) { return object.executable_; }
  // Whether `refuse` was called for the note, which most are by default.
  template <class T, class Note> static bool was_refused(const T& policy, Note note) { return (policy.refused_ & T::bit(note)) != 0; }
  template <class T> static auto& settings(T& object) { return object.settings_; }
  template <class T> static const void* pointer(const T& binding) { return binding.pointer_; }
  template <class T> static long double number(const T& binding) { return binding.number_; }
  template <class T> static const void* tensor(const T& binding) { return binding.tensor_; }
  template <class T> static bool is_number(const T& binding) { return binding.kind_ == T::Kind::number; }
  template <class T> static bool is_writable(const T& binding) { return binding.kind_ == T::Kind::writable; }
  // clang-format on
};

}  // namespace cudnnkit::detail
