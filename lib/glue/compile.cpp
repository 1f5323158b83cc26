#include <nvrtc.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <optional>
#include <thread>

#include "core/hash.hpp"
#include "core/interruption.hpp"
#include "core/lru.hpp"
#include "core/text.hpp"
#include "driver/seam.hpp"
#include "driver/versions.hpp"
#include "glue/glue.hpp"

namespace cudnnkit::detail {
namespace {

struct SourceFile {
  const char* stem;
  const char* text;
};

constexpr SourceFile source_files[] = {
#include "glue/kernels.inc"
};

constexpr int oldest_architecture = 60;
constexpr std::size_t cached_kernels = 1024;

void require(nvrtcResult status, const char* doing, const std::string& log = {}) {
  if (status == NVRTC_SUCCESS) return;
  const std::string what = cat(doing, ": ", nvrtcGetErrorString(status), ".");
  const std::string detail = log.empty() ? "" : "\nNVRTC says:\n" + log;
  if (status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
    fail(ErrorKind::broken_installation, what,
         " NVRTC cannot load libnvrtc-builtins. Install the one of the same version, and put its "
         "folder in LD_LIBRARY_PATH.",
         detail);
  }
  fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::library_call,
       what, detail);
}

#define CK_NVRTC(function, ...) require(CK_CALL(function, __VA_ARGS__), #function)

// The newest that NVRTC knows and the card can run.
std::optional<int> architecture_for(ComputeCapability card) {
  int count = 0;
  CK_NVRTC(nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(static_cast<std::size_t>(count));
  CK_NVRTC(nvrtcGetSupportedArchs, known.data());
  int best = 0;
  for (const int architecture : known) {
    if (architecture > best && architecture <= sm_number(card)) best = architecture;
  }
  if (best < oldest_architecture) return std::nullopt;
  return best;
}

std::vector<std::string> common_options() {
  // Without contraction, a result is the same whether or not its operations share a kernel.
  // Without the last, NVRTC takes a generic lambda for host code.
  std::vector<std::string> options{"--std=c++17", "--fmad=false",
                                   "--device-as-default-execution-space"};
  // Leaves out the declarations of textures and the device runtime, which take time to parse.
  if (!(nvrtc_version() < Version{12, 4, 0})) options.emplace_back("--minimal");
  return options;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

class Program {
 public:
  explicit Program(const std::string& source) {
    std::vector<std::string> names;
    std::vector<const char*> texts;
    for (const SourceFile& file : source_files) {
      names.push_back(cat(file.stem, ".cu"));
      texts.push_back(file.text);
    }
    CK_NVRTC(nvrtcCreateProgram, &program_, source.c_str(), "glue.cu",
             static_cast<int>(texts.size()), texts.data(), pointers_to(names).data());
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { CK_RELEASE(nvrtcDestroyProgram, &program_); }

  void compile(const std::vector<std::string>& options) {
    const nvrtcResult status =
        CK_CALL(nvrtcCompileProgram, program_, static_cast<int>(options.size()),
                pointers_to(options).data());
    if (status != NVRTC_SUCCESS) require(status, "nvrtcCompileProgram", log());
  }

  std::string cubin() const {
    std::size_t size = 0;
    CK_NVRTC(nvrtcGetCUBINSize, program_, &size);
    std::string code(size, '\0');
    CK_NVRTC(nvrtcGetCUBIN, program_, code.data());
    return code;
  }

  std::string ptx() const {
    std::size_t size = 0;
    CK_NVRTC(nvrtcGetPTXSize, program_, &size);
    std::string code(size, '\0');
    CK_NVRTC(nvrtcGetPTX, program_, code.data());
    return code;
  }

 private:
  // Empty if it cannot be had, which must not hide the failure that it would explain.
  std::string log() const {
    std::size_t size = 0;
    if (CK_CALL(nvrtcGetProgramLogSize, program_, &size) != NVRTC_SUCCESS || size == 0) return {};
    std::string text(size, '\0');
    if (CK_CALL(nvrtcGetProgramLog, program_, text.data()) != NVRTC_SUCCESS) return {};
    text.pop_back();
    return text;
  }

  nvrtcProgram program_ = nullptr;
};

std::string compile_anew(const std::string& source, GlueTarget target) {
  const ComputeCapability card = target.card;
  const std::optional<int> architecture = architecture_for(card);
  if (!architecture) {
    fail(ErrorKind::broken_installation, "NVRTC ", nvrtc_version(), " cannot compile glue for sm_",
         sm_number(card), ". Glue needs sm_60 or later, and CUDA 12 for cards older than sm_75.");
  }
  // For a card that NVRTC does not know, the driver finishes the job from PTX.
  const bool known = *architecture == sm_number(card);
  std::vector<std::string> options = common_options();
  options.push_back(cat("--gpu-architecture=", known ? "sm_" : "compute_", *architecture));
  options.push_back(cat("-DPLANNED_SM=", std::min(sm_number(target.planned), *architecture)));
  Program program(source);
  program.compile(options);
  watch_for_exit();
  return known ? program.cubin() : program.ptx();
}

std::uint64_t source_hash() {
  std::uint64_t hash = hash_of_nothing;
  for (const SourceFile& file : source_files) hash = stable_hash(file.text, hash);
  return hash;
}

// Never destroyed, so that static objects of the host program may use the library as they go.
SharedLru<std::shared_ptr<const std::string>>& code_cache() {
  static auto& cache = *new SharedLru<std::shared_ptr<const std::string>>(cached_kernels);
  return cache;
}

std::string key_of(const std::string& source, GlueTarget target) {
  return cat(sm_number(target.card), " ", sm_number(target.planned), " ", source);
}

}  // namespace

GlueTarget::GlueTarget(ComputeCapability live, const Policy& policy) : GlueTarget(live) {
  if (policy.route_for() && sm_number(policy.route_for()->compute_capability()) < sm_number(live))
    planned = policy.route_for()->compute_capability();
}

std::string glue_identity() {
  static const std::uint64_t hash = source_hash();
  return cat("glue ", hash, ", NVRTC ", nvrtc_version(), " ", join(common_options(), " "));
}

bool can_compile_glue_for(ComputeCapability card) { return architecture_for(card).has_value(); }

std::shared_ptr<const std::string> compile_glue(const std::string& source, GlueTarget target) {
  std::string key = key_of(source, target);
  if (auto known = code_cache().find(key)) return std::move(*known);
  // Unlocked, so that one thread's compilation does not hold up another's.
  auto code = std::make_shared<const std::string>(compile_anew(source, target));
  code_cache().insert(std::move(key), code);
  return code;
}

GlueCode compile_glue(const std::set<std::string>& sources, GlueTarget target) {
  GlueCode code;
  std::vector<GlueCode::value_type*> entries;
  for (const std::string& source : sources) {
    const auto entry =
        code.emplace(source, code_cache().find(key_of(source, target)).value_or(nullptr));
    if (!entry.first->second) entries.push_back(&*entry.first);
  }
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    for (std::size_t i = next++; i < entries.size(); i = next++) {
      try {
        Interruptible::check();
        entries[i]->second = compile_glue(entries[i]->first, target);
      } catch (...) {
        next = entries.size();  // The other threads stop too.
        throw;
      }
    }
  };
  // A helper that gets no thread is deferred, and then finds nothing left to do.
  std::vector<std::future<void>> helpers;
  const std::size_t threads =
      std::min<std::size_t>(entries.size(), std::thread::hardware_concurrency());
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return code;
}

}  // namespace cudnnkit::detail
