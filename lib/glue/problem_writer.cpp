#include "glue/problem_writer.hpp"

#include <utility>

namespace cudnnkit::detail {

void ProblemWriter::constant(const char* type, const char* name, const std::string& value) {
  members_ += cat("  static constexpr ", type, " ", name, " = ", value, ";\n");
}

void ProblemWriter::known_size(const char* name, std::int64_t code) {
  members_ += cat("  static INLINE int ", name, "() { return value_of<", code, ">(); }\n");
}

void ProblemWriter::alias(const char* name, const std::string& type) {
  members_ += cat("  using ", name, " = ", type, ";\n");
}

void ProblemWriter::input(const char* name, const TensorView* view) {
  if (view == nullptr) return member("Absent", name, "{}");
  const std::string strides = strides_of(*view, view->dims.size());
  member(cat("Strided<", source_type(*view), ", ", strides, ">"), name,
         cat("{", writer_.source(*view), "}"));
}

void ProblemWriter::output(const char* name, const TensorView& view) {
  const std::string strides = strides_of(view, view.dims.size());
  member(cat("Strided<", view.type, "*, ", strides, ">"), name,
         cat("{", writer_.target(view), "}"));
}

std::string ProblemWriter::declare() {
  writer_.declare("struct Problem {\n", members_, "};");
  return cat("Problem{", join(values_), "}");
}

KernelWriter& ProblemWriter::call(const std::string& function) {
  writer_.line(function, "(", declare(), ");");
  return writer_;
}

void ProblemWriter::member(const std::string& type, const char* name, std::string value) {
  members_ += cat("  ", type, " ", name, ";\n");
  values_.push_back(std::move(value));
}

std::string ProblemWriter::source_type(const TensorView& view) {
  if (view.role == Role::position) return "Position";
  return in_memory(view.role) ? cat("const ", view.type, "*") : cat(argument_type(view));
}

std::string ProblemWriter::strides_of(const TensorView& view, std::size_t rank) {
  std::vector<std::string> strides(rank, "0");
  for (std::size_t axis = 0; axis < view.dims.size(); ++axis)
    strides[axis] = cat(writer_.size(view.dims[axis] > 1 ? view.strides[axis] : 0));
  return cat("Strides<", join(strides), ">");
}

}  // namespace cudnnkit::detail
