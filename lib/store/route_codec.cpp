#include <algorithm>
#include <cudnnkit/error.hpp>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "ops/registry.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {
namespace {

using nlohmann::json;

// Each `fields` lists one type's stored fields once, for both directions. Fields and enumerators
// are stored by name, so never rename either. An operator lists its own settings.

template <class Visit>
void fields(TensorView& v, Visit& f) {
  f("buffer", v.buffer)("role", v.role)("type", v.type)("alignment", v.buffer_alignment);
  f("offset", v.offset)("dims", v.dims)("strides", v.strides);
}

template <class Visit>
void fields(Fold& v, Visit& f) {
  f("product", v.product)("channel_axis", v.channel_axis);
}

template <class Visit>
void fields(Buffer& v, Visit& f) {
  f("name", v.name)("role", v.role)("bytes", v.bytes)("binding", v.binding)("offset", v.offset);
  f("value", v.value).added("fold", v.fold);
}

template <class Visit>
void fields(Node& v, Visit& f) {
  f("operator", v.op)("inputs", v.inputs)("outputs", v.outputs)("precision", v.precision);
  f("determinism", v.determinism)("may_round_to", v.may_round_to);
}

template <class Visit>
void fields(CublasCall& v, Visit& f) {
  f("workspace_bytes", v.workspace_bytes);
}

template <class Visit>
void fields(Step& v, Visit& f) {
  f("nodes", v.region.nodes)("forwarded", v.region.forwarded)("scratch_offset", v.scratch_offset);
  f("frequency", v.frequency)("cublas", v.cublas)("checked", v.checked);
  f.added("launch", v.launch).added("layer", v.layer);
}

template <class Visit>
void fields(backend::KnobChoice& v, Visit& f) {
  f("type", v.type)("value", v.value);
}

template <class Visit>
void fields(StoredEngine& v, Visit& f) {
  f("index", v.index)("knobs", v.knobs)("plan_json", v.plan_json)("room", v.room);
}

template <class Visit>
void fields(EngineSetting& v, Visit& f) {
  f("index", v.index)("knobs", v.knobs);
}

template <class Visit>
void fields(Choice& v, Visit& f) {
  f("path", v.path)("engine", v.engine);
}

template <class Visit>
void fields(Report::Decision& v, Visit& f) {
  f("name", v.name)("reason", v.reason);
}

template <class Visit>
void fields(Report::FailedEngine& v, Visit& f) {
  f("operation", v.engine.operation)("index", v.engine.index)("step", v.step);
  f("symptom", v.symptom)("case_line", v.case_line);
}

struct StoredKernel {
  std::string source;
  std::string code;
};

template <class Visit>
void fields(StoredKernel& v, Visit& f) {
  f("source", v.source)("code", v.code);
}

struct Payload {
  StoredRoute stored;
  std::vector<StoredKernel> kernels;
};

template <class Visit>
void fields(Payload& v, Visit& f) {
  Route& route = v.stored.route;
  Report& report = route.report;
  f("buffers", route.buffers)("steps", route.steps)("engines", v.stored.engines);
  f("workspace_bytes", route.workspace_bytes)("cached_bytes", route.cached_bytes);
  f("device", report.device)("cudnn_version", report.cudnn_version)("rewrites", report.rewrites);
  f("not_taken", report.not_taken)("warnings", report.warnings);
  f("failed_engines", report.failed_engines);
  f("glue_identity", v.stored.glue_identity)("kernels", v.kernels)
      .added("revision", v.stored.revision);
}

// cuDNN's own enumerators have no names here, and are stored by number.
template <class T>
constexpr bool has_names = std::is_enum_v<T> && !std::is_same_v<T, cudnnBackendKnobType_t>;

std::size_t index_of(const json& name, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), name.get<std::string>());
  if (found == choices.end())
    invalid("the stored name ", name.get<std::string>(), " is not known.");
  return static_cast<std::size_t>(found - choices.begin());
}

class SettingsWriter final : public FieldVisitor {
 public:
  json out = json::object();

 private:
  void visit(const char* name, std::int64_t& value) override { out[name] = value; }
  void visit(const char* name, double& value) override { out[name] = value; }
  void visit(const char* name, Dims& value) override {
    out[name] = std::vector<std::int64_t>(value.begin(), value.end());
  }
  void visit_choice(const char* name, std::size_t& index,
                    const std::vector<std::string>& choices) override {
    out[name] = choices.at(index);
  }
};

// A setting that an entry lacks is newer than the entry, and keeps its default.
class SettingsReader final : public FieldVisitor {
 public:
  explicit SettingsReader(const json& in) : in_(in) {}

 private:
  void visit(const char* name, std::int64_t& value) override { value = in_.value(name, value); }
  void visit(const char* name, double& value) override { value = in_.value(name, value); }
  void visit(const char* name, Dims& value) override {
    if (in_.contains(name)) value = in_.at(name).get<std::vector<std::int64_t>>();
  }
  void visit_choice(const char* name, std::size_t& index,
                    const std::vector<std::string>& choices) override {
    if (in_.contains(name)) index = index_of(in_.at(name), choices);
  }

  const json& in_;
};

struct Writer {
  json out = json::object();

  template <class T>
  Writer& operator()(const char* name, T& value) {
    out[name] = write(value);
    return *this;
  }

  template <class T>
  Writer& added(const char* name, T& value) {
    return (*this)(name, value);
  }

  // As bytes, since names and machine code need not be UTF-8.
  static json write(std::string& text) { return json::binary({text.begin(), text.end()}); }
  static json write(Dims& dims) { return std::vector<std::int64_t>(dims.begin(), dims.end()); }
  static json write(std::shared_ptr<const Operator>& op) {
    SettingsWriter settings;
    op->clone()->fields(settings);
    return {{"name", op->name()}, {"settings", std::move(settings.out)}};
  }
  template <class T>
  static json write(std::optional<T>& value) {
    return value ? write(*value) : json(nullptr);
  }
  template <class T>
  static json write(std::vector<T>& values) {
    json list = json::array();
    for (T& value : values) list.push_back(write(value));
    return list;
  }
  template <class T>
  static json write(T& value) {
    if constexpr (has_names<T>) {
      return name_of(value);
    } else if constexpr (std::is_scalar_v<T>) {
      return value;
    } else {
      Writer writer;
      fields(value, writer);
      return std::move(writer.out);
    }
  }
};

struct Reader {
  const json& in;

  template <class T>
  Reader& operator()(const char* name, T& value) {
    read(in.at(name), value);
    return *this;
  }

  // For a field that the entries of earlier releases lack.
  template <class T>
  Reader& added(const char* name, T& value) {
    return in.contains(name) ? (*this)(name, value) : *this;
  }

  static void read(const json& from, std::string& text) {
    text.assign(from.get_binary().begin(), from.get_binary().end());
  }
  static void read(const json& from, Dims& dims) { dims = from.get<std::vector<std::int64_t>>(); }
  static void read(const json& from, std::shared_ptr<const Operator>& op) {
    const std::shared_ptr<Operator> made = new_operator(from.at("name").get<std::string>());
    if (!made) invalid("the stored operator is not known.");
    SettingsReader settings(from.at("settings"));
    made->fields(settings);
    op = made;
  }
  template <class T>
  static void read(const json& from, std::optional<T>& value) {
    if (!from.is_null()) read(from, value.emplace());
  }
  template <class T>
  static void read(const json& from, std::vector<T>& values) {
    for (const json& each : from) read(each, values.emplace_back());
  }
  template <class T>
  static void read(const json& from, T& value) {
    if constexpr (has_names<T>) {
      value = static_cast<T>(index_of(from, names_of(value)));
    } else if constexpr (std::is_scalar_v<T>) {
      value = from.get<T>();
    } else {
      Reader reader{from};
      fields(value, reader);
    }
  }
};

template <class T>
std::string encoded(T& value) {
  std::string bytes;
  json::to_cbor(Writer::write(value), bytes);
  return bytes;
}

template <class T>
std::optional<T> decoded(const std::string& bytes) {
  try {
    T value;
    Reader::read(json::from_cbor(bytes), value);
    return value;
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string encode_route(const StoredRoute& stored) {
  Payload payload{stored, {}};
  for (const auto& [source, code] : stored.glue) payload.kernels.push_back({source, *code});
  return encoded(payload);
}

std::optional<StoredRoute> decode_route(const std::string& bytes) {
  std::optional<Payload> payload = decoded<Payload>(bytes);
  if (!payload || !holds_together(payload->stored)) return std::nullopt;
  for (StoredKernel& kernel : payload->kernels) {
    payload->stored.glue[kernel.source] =
        std::make_shared<const std::string>(std::move(kernel.code));
  }
  return std::move(payload->stored);
}

std::string encode_choice(Choice choice) { return encoded(choice); }

std::optional<Choice> decode_choice(const std::string& bytes) { return decoded<Choice>(bytes); }

}  // namespace cudnnkit::detail
