#include "core/text_file.hpp"

#include <iconv.h>

#include <array>
#include <cstdio>
#include <memory>

#include "core/file.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

std::string from_utf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  // A unit of two bytes gives at most three.
  std::string out(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = out.data();
  std::size_t unread = bytes.size();
  std::size_t room = out.size();
  if (converter != reinterpret_cast<iconv_t>(-1)) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  // One byte may be left, such as a line end that another program appended.
  if (unread > 1) {
    invalid("the text cannot be read as UTF-16 from byte ", bytes.size() - unread,
            " on. Save it as UTF-8.");
  }
  return out.substr(0, out.size() - room);
}

}  // namespace

std::string decode_text(const std::string& bytes) {
  if (bytes.rfind("\xef\xbb\xbf", 0) == 0) return bytes.substr(3);
  const bool utf16 = bytes.rfind("\xff\xfe", 0) == 0 || bytes.rfind("\xfe\xff", 0) == 0;
  return utf16 ? from_utf16(bytes) : bytes;
}

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  const auto refuse = [&] { invalid("cannot read ", path, ": ", last_error(), "."); };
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
