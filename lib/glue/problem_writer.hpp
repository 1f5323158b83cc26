#pragma once

#include <string>
#include <vector>

#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

// For a kernel that takes one struct, `Problem`, whose members have names.
class ProblemWriter {
 public:
  ProblemWriter(const char* file, Sizes sizes) : writer_(file, sizes) {}

  void constant(const char* type, const char* name, const std::string& value);
  void constant(const char* name, std::int64_t value) { constant("int", name, cat(value)); }
  void flag(const char* name, bool value) { constant("bool", name, value ? "true" : "false"); }
  // A function that returns it. It is read at run time if sizes change.
  void size(const char* name, std::int64_t value) { known_size(name, writer_.size(value)); }
  void known_size(const char* name, std::int64_t code);
  void alias(const char* name, const std::string& type);

  // Each adds a `Strided` of elements.cu. A null view is `Absent`.
  void input(const char* name, const TensorView* view);
  void output(const char* name, const TensorView& view);
  void index_report() { member("IndexReport", "report", writer_.index_report()); }

  KernelWriter& writer() { return writer_; }
  // Declares the struct, and returns the expression for its value.
  std::string declare();
  KernelWriter& call(const std::string& function);

 protected:
  void member(const std::string& type, const char* name, std::string value);
  // The type of what `KernelWriter::source` gives.
  static std::string source_type(const TensorView& view);
  // With 0 for each axis of size 1, and for those that bring the rank up to `rank`.
  std::string strides_of(const TensorView& view, std::size_t rank);

 private:
  KernelWriter writer_;
  std::string members_;
  std::vector<std::string> values_;
};

}  // namespace cudnnkit::detail
