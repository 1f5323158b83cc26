#include "core/text_file.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

// Surrogates pass through unpaired: characters past U+FFFF can only be in comments and names.
void append_utf8(std::string& out, unsigned unit) {
  if (unit < 0x80) {
    out += static_cast<char>(unit);
    return;
  }
  if (unit < 0x800) {
    out += static_cast<char>(0xc0 | (unit >> 6));
  } else {
    out += static_cast<char>(0xe0 | (unit >> 12));
    out += static_cast<char>(0x80 | ((unit >> 6) & 0x3f));
  }
  out += static_cast<char>(0x80 | (unit & 0x3f));
}

}  // namespace

std::string decode_text(const std::string& bytes) {
  if (bytes.rfind("\xef\xbb\xbf", 0) == 0) return bytes.substr(3);
  const bool little_endian = bytes.rfind("\xff\xfe", 0) == 0;
  if (!little_endian && bytes.rfind("\xfe\xff", 0) != 0) return bytes;
  std::string out;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const unsigned first = static_cast<unsigned char>(bytes[i]);
    const unsigned second = static_cast<unsigned char>(bytes[i + 1]);
    append_utf8(out, little_endian ? second << 8 | first : first << 8 | second);
  }
  return out;
}

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  const auto refuse = [&] {
    invalid("cannot read ", path, ": ", std::generic_category().message(errno), ".");
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) refuse();
  std::string bytes;
  std::array<char, 4096> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), count);
    if (bytes.size() > max_bytes) {
      invalid(path, " is too long: the limit is ", bytes_text(max_bytes), ".");
    }
  }
  if (std::ferror(file.get()) != 0) refuse();
  return decode_text(bytes);
}

}  // namespace cudnnkit::detail
