#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cudnnkit/device_profile.hpp>
#include <nlohmann/json.hpp>

#include "core/limits.hpp"
#include "core/profile_json.hpp"
#include "support/errors.hpp"

namespace cudnnkit {
namespace {

using test::expect_error;
constexpr auto invalid = ErrorKind::invalid_problem;

class SavedFile {
 public:
  explicit SavedFile(const std::string& bytes) {
    const int file = mkstemp(path_.data());
    REQUIRE(file >= 0);
    CHECK(write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
    close(file);
  }
  ~SavedFile() { static_cast<void>(std::remove(path_.c_str())); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = P_tmpdir "/cudnnkit-profile-XXXXXX";
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string v100() { return DeviceProfile::named("v100").json(); }

TEST_CASE("built-in profiles") {
  std::string capabilities;
  for (const char* name : {"p100", "V100", "t4", "a100", "H200"}) {
    const ComputeCapability card = DeviceProfile::named(name).compute_capability();
    capabilities += std::to_string(card.major * 10 + card.minor) + " ";
  }
  CHECK(capabilities == "60 70 75 80 90 ");
  expect_error(invalid, {"p100, v100, t4, a100, h200"}, [] { DeviceProfile::named("h100"); });
  expect_error(invalid, {"p100", "h200"}, [] { DeviceProfile::named("geforce"); });
}

TEST_CASE("a profile reads the same however it was saved") {
  std::string little_endian = "\xff\xfe";
  std::string big_endian = "\xfe\xff";
  for (const char c : v100()) {
    little_endian += {c, '\0'};
    big_endian += {'\0', c};
  }
  for (const std::string& bytes : {"\xef\xbb\xbf" + v100(), replaced(v100(), ",", " ,\r\n\t"),
                                   "// my card\n" + v100() + "\n\n", little_endian, big_endian}) {
    CHECK(DeviceProfile::from_file(SavedFile(bytes).path()).json() == v100());
  }
}

TEST_CASE("a damaged profile is refused, with the fault") {
  const auto reading = [](const std::string& json) {
    return [=] { DeviceProfile::from_json(json); };
  };
  expect_error(invalid, {"not valid JSON"}, reading(""));
  expect_error(invalid, {"not valid JSON", "line 2"}, reading("{\n\"warpSize\" 32}"));
  expect_error(invalid, {"one JSON object"}, reading("[]"));
  expect_error(invalid, {"too deeply"}, reading(std::string(100'000, '[')));
  expect_error(invalid, {"warpSize", "missing"}, reading(replaced(v100(), "warpSize", "warp")));
  for (const char* value : {"0", "-32", "32.5", "\"32\"", "null"}) {
    expect_error(
        invalid, {"warpSize", "look like 32"},
        reading(replaced(v100(), "\"warpSize\":32", std::string("\"warpSize\":") + value)));
  }
  expect_error(invalid, {"deviceVer 70 ", "700"},
               reading(replaced(v100(), "\"deviceVer\":700", "\"deviceVer\":70")));
}

TEST_CASE("a file that cannot be used is named") {
  const auto reading = [](const std::string& path) {
    return [=] { DeviceProfile::from_file(path); };
  };
  expect_error(invalid, {"cannot read", "absent.json"}, reading(CUDNNKIT_TEST_DIR "/absent.json"));
  expect_error(invalid, {"cannot read"}, reading(CUDNNKIT_TEST_DIR));
  const SavedFile cut_short(v100().substr(0, 50));
  expect_error(invalid, {cut_short.path(), "not valid JSON"}, reading(cut_short.path()));
  const SavedFile too_long(std::string(detail::max_profile_bytes + 1, ' '));
  expect_error(invalid, {"too long", "1 MiB"}, reading(too_long.path()));
}

TEST_CASE("cuDNN is given the bus width that a saved profile lacks, and the profile is unchanged") {
  const auto width = [](const DeviceProfile& profile) {
    return nlohmann::json::parse(detail::json_for_cudnn(profile)).at("memoryBusWidth");
  };
  const DeviceProfile v100 = DeviceProfile::named("v100");
  CHECK(width(v100) == 4096);
  nlohmann::json fields = nlohmann::json::parse(v100.json());
  CHECK_FALSE(fields.contains("memoryBusWidth"));
  fields["memoryBusWidth"] = 3072;
  CHECK(width(DeviceProfile::from_json(fields.dump())) == 3072);
}

}  // namespace
}  // namespace cudnnkit
