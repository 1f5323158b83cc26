#include <cudnnkit/device_profile.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "core/limits.hpp"
#include "core/profile_json.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cudnnkit {
namespace {

using detail::invalid;
using nlohmann::json;

struct BuiltIn {
  const char* name;
  const char* text;
};

constexpr BuiltIn built_in[] = {
#include "core/profiles.inc"
};

bool is_count(const json& value) { return value.is_number_unsigned(); }

bool has_form_of(const json& value, const json& model) {
  if (model.is_string()) return value.is_string();
  if (!model.is_array()) return is_count(value);
  return value.is_array() && value.size() == model.size() &&
         std::all_of(value.begin(), value.end(), is_count);
}

// cuDNN says only BAD_PARAM for a missing field, and divides by some, so they are checked here.
// A field is required if the built-in profiles have it, and positive if it is so in all of them.
void check_fields(const json& profile) {
  const json model = json::parse(built_in[0].text);
  for (const auto& [key, example] : model.items()) {
    if (!profile.contains(key)) {
      invalid("device profile: the field \"", key, "\" is missing. Add it, as in \"", key,
              "\": ", example.dump(), ".");
    }
    const json& value = profile[key];
    const bool must_be_positive = is_count(example) && example > 1;
    if (!has_form_of(value, example) || (must_be_positive && value == 0)) {
      invalid("device profile: the field \"", key, "\" must look like ", example.dump(), ".");
    }
  }
}

json parse(const std::string& text) {
  if (text.size() > detail::max_profile_bytes) {
    invalid("device profile: the limit is ", detail::bytes_text(detail::max_profile_bytes), ".");
  }
  const auto limit_depth = [](int depth, json::parse_event_t, const json&) {
    if (depth > 8) invalid("device profile: it is nested too deeply to be one.");
    return true;
  };
  try {
    return json::parse(detail::decode_text(text), limit_depth, true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    const std::string message = error.what();
    invalid("device profile: not valid JSON:", message.substr(message.find(']') + 1));
  }
}

}  // namespace

std::vector<std::string> DeviceProfile::names() {
  std::vector<std::string> names;
  for (const BuiltIn& profile : built_in) names.emplace_back(profile.name);
  return names;
}

DeviceProfile DeviceProfile::named(const std::string& name) {
  const std::string wanted = detail::lower_case(name);
  for (const BuiltIn& profile : built_in) {
    if (wanted == profile.name) return from_json(profile.text);
  }
  // No near miss is suggested, since a name that differs by a letter is another card.
  invalid("there is no built-in device profile \"", name, "\". The profiles are ",
          detail::join(names()), ".");
}

DeviceProfile DeviceProfile::from_json(const std::string& json) {
  const nlohmann::json fields = parse(json);
  if (!fields.is_object()) invalid("device profile: it must be one JSON object.");
  check_fields(fields);
  const auto version = fields["deviceVer"].get<std::uint64_t>();
  if (version < 500 || version > 9990 || version % 10 != 0) {
    invalid("device profile: deviceVer ", version,
            " is not a card that cuDNN knows. It is 100 times the compute capability: 700 for a "
            "V100.");
  }
  DeviceProfile profile;
  profile.device_name_ = fields["deviceName"].get<std::string>();
  profile.capability_ = {static_cast<int>(version / 100), static_cast<int>(version % 100 / 10)};
  profile.json_ = fields.dump();
  return profile;
}

DeviceProfile DeviceProfile::from_file(const std::string& path) {
  const std::string text = detail::read_text_file(path, detail::max_profile_bytes);
  try {
    return from_json(text);
  } catch (const Error& error) {
    invalid(path, ": ", error.what());
  }
}

std::string detail::json_for_cudnn(const DeviceProfile& profile) {
  // cuDNN 9.27 and later need the width of the memory bus, in bits. These are the widths of the
  // data-centre cards of each architecture, and for the rest a common one.
  const std::map<int, int> widths{{600, 4096}, {700, 4096}, {750, 256}, {800, 5120}, {900, 6144}};
  json fields = json::parse(profile.json());
  const auto known = widths.find(fields["deviceVer"]);
  fields.emplace("memoryBusWidth", known != widths.end() ? known->second : 384);
  return fields.dump();
}

}  // namespace cudnnkit
