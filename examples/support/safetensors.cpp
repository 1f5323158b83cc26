// The file is the length of a JSON header in 8 bytes, that header, and then the tensors' bytes.
#include "safetensors.hpp"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace example {
namespace {

namespace ck = cudnnkit;

constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error || !file_) throw BadFile(path, error ? error.message() : "it cannot be opened");
  }

  nlohmann::json header() {
    std::uint64_t length = 0;  // Little-endian, as is every host that CUDA runs on.
    file_.read(reinterpret_cast<char*>(&length), sizeof length);
    if (!file_ || length > longest_header) throw BadFile(path_, "it is not a safetensors file");
    start_ = sizeof length;
    const std::vector<char> text = bytes("its header", 0, length);
    start_ += length;
    nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
    if (!header.is_object())
      throw BadFile(path_, "its header is damaged, or it is not a safetensors file");
    return header;
  }

  Tensor tensor(const std::string& name, const nlohmann::json& entry, ck::DataType type) {
    const ck::Dims dims = entry.at("shape").get<std::vector<std::int64_t>>();
    const std::uint64_t begin = entry.at("data_offsets").at(0);
    const std::uint64_t end = entry.at("data_offsets").at(1);
    const auto needed = static_cast<std::uint64_t>(ck::element_count(dims)) * ck::size_of(type);
    if (end < begin || end - begin != needed) {
      throw BadFile(path_, "its header is damaged: the offsets of " + name +
                               " do not fit the sizes " + ck::to_string(dims));
    }
    return {type, dims, bytes(name, begin, end)};
  }

 private:
  std::vector<char> bytes(const std::string& what, std::uint64_t begin, std::uint64_t end) {
    if (end > size_ - start_)
      throw BadFile(path_, "it ends before " + what + " does. Download it again.");
    std::vector<char> data(end - begin);
    file_.seekg(static_cast<std::streamoff>(start_ + begin));
    if (!file_.read(data.data(), static_cast<std::streamsize>(data.size())))
      throw BadFile(path_, what + " cannot be read");
    return data;
  }

  std::string path_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
  std::uint64_t start_ = 0;  // What offsets count from.
};

}  // namespace

Tensors read_safetensors(const std::string& path) {
  const std::map<std::string, ck::DataType> types{
      {"F16", ck::f16}, {"BF16", ck::bf16}, {"F32", ck::f32}, {"F64", ck::f64}};
  Reader reader(path);
  const nlohmann::json header = reader.header();
  Tensors tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    try {
      const auto type = types.find(entry.at("dtype").get<std::string>());
      if (type != types.end()) tensors[name] = reader.tensor(name, entry, type->second);
    } catch (const BadFile&) {
      throw;
    } catch (const std::exception& error) {
      throw BadFile(path, "its header is damaged at " + name + ": " + error.what());
    }
  }
  return tensors;
}

}  // namespace example
