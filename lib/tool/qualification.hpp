#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "tool/result.hpp"

namespace cudnnkit::detail {

// The report of `cudnnkit qualify`. doc/self-check.md lists its fields.
class Qualification {
 public:
  using Json = nlohmann::ordered_json;

  // These two start CUDA, or need a result that did, and so are called in a child process.
  static Json describe_installation();
  static Json describe(const Result& result);

  explicit Qualification(Json installation);

  void add(const std::string& stage, const Json& entry);
  void finish() { report_["complete"] = true; }
  bool has_failures() const;
  // One line, for people.
  std::string counts(const std::string& stage) const;
  std::string conclusion() const;
  // Throws invalid_use if the file cannot be written, and then leaves it as it was.
  void write(const std::string& path) const;

 private:
  Json report_;
};

// The text with each file's path, which may name its owner, replaced by "<path>".
std::string without_paths(const std::string& text);

}  // namespace cudnnkit::detail
