#include "tool/case_line.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "tool/case_graph.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {
namespace {

EngineId engine_of(std::string_view key, const std::string& item) {
  const std::size_t colon = item.find(':');
  if (colon == std::string::npos) {
    invalid(key, ": ", shown(item), " does not name an engine. Write operation:number, as in ", key,
            "=conv:23.");
  }
  const std::size_t kind = choose(key, item.substr(0, colon), names_of(OperationKind{}));
  const std::int64_t index = read_integer(key, item.substr(colon + 1));
  if (index < 0) invalid(key, ": there is no engine ", index, ". Engines count from 0.");
  return {static_cast<OperationKind>(kind), index};
}

Policy policy_of(Fields& fields) {
  Policy policy;
  if (const auto precision = fields.named<Precision>("precision")) policy.precision(*precision);
  if (const auto held = fields.named<Intermediates>("intermediates")) policy.intermediates(*held);
  if (const auto sizes = fields.named<Sizes>("sizes")) policy.sizes(*sizes);
  if (const auto how = fields.named<Launching>("launching")) policy.launching(*how);
  if (const auto when = fields.named<SelfCheck>("self_check")) policy.self_check(*when);
  if (const auto bytes = fields.bytes("workspace")) policy.max_workspace(*bytes);
  if (fields.flag("deterministic")) policy.determinism(Determinism::required);
  for (const std::string& item : fields.list("forbid")) {
    policy.forbid(static_cast<Feature>(choose("forbid", item, names_of(Feature{}))));
  }
  for (const std::string& item : fields.list("refuse")) {
    policy.refuse(static_cast<EngineNote>(choose("refuse", item, names_of(EngineNote{}))));
  }
  for (const std::string& item : fields.list("allow")) {
    const auto note = static_cast<EngineNote>(choose("allow", item, names_of(EngineNote{})));
    if (Access::was_refused(policy, note))
      invalid("allow and refuse both name ", item, ". Keep one.");
    policy.allow(note);
  }
  for (const std::string& item : fields.list("ban")) policy.ban(engine_of("ban", item));
  for (const std::string& item : fields.list("pin")) policy.pin(engine_of("pin", item));
  return policy;
}

// Spreadsheets save an empty row as its separators, and DOS ends a file with control-Z.
bool is_blank(std::string_view text) { return trimmed(plain_text(text), " ,;\x1a").empty(); }

}  // namespace

Case parse_case(std::string_view line) {
  if (line.size() > max_case_bytes) {
    invalid("the case is too long: the limit is ", bytes_text(max_case_bytes), ".");
  }
  Fields fields(line);
  const Outline outline = outline_of(fields);
  Policy policy = policy_of(fields);
  Graph graph = build_graph(fields, outline);
  return {fields.text(), std::move(graph), std::move(policy)};
}

std::vector<CaseLine> cases_in(std::string_view file) {
  std::vector<CaseLine> cases;
  std::string_view rest = file;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.substr(0, 2) == "\r\n" ? 2 : std::min<std::size_t>(rest.size(), 1));
    const std::string_view text = line.substr(0, line.find('#'));
    const std::string_view comment = line.substr(std::min(text.size() + 1, line.size()));
    // A line past the limit is kept unread, for parse_case to refuse.
    if (text.size() <= max_case_bytes && is_blank(text)) continue;
    cases.push_back({number, std::string(trimmed(text)), std::string(trimmed(comment))});
  }
  return cases;
}

std::vector<CaseLine> read_cases(const std::string& path) {
  const std::string file = read_text_file(path, max_case_file_bytes);
  if (file.find('\0') != std::string::npos) {
    invalid(path, " is not a text file. Save it as UTF-8, with one case a line.");
  }
  std::vector<CaseLine> cases = cases_in(file);
  if (cases.empty()) invalid(path, " holds no case. Write one a line, as in: matmul a=2x3 b=3x4");
  return cases;
}

}  // namespace cudnnkit::detail
