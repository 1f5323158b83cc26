#include "driver/libraries.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <optional>

#include "core/text.hpp"
#include "driver/seam.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {
namespace {

bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// Where the loader looks when a library that is already loaded opens another by name.
std::vector<std::string> search_folders(const std::string& opener) {
  void* const handle = dlopen(opener.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  Dl_serinfo sizes{};
  if (handle == nullptr || dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(handle, RTLD_DI_SERINFO, room.data()) != 0) return {};
  const Dl_serpath* const paths = room.front().dls_serpath;
  std::vector<std::string> folders;
  for (unsigned i = 0; i < sizes.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  return folders;
}

// Loads the very file that `opener` would get. Returns the loader's reason if it cannot.
std::optional<std::string> load_for(const std::string& opener, const std::string& name) {
  if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return std::nullopt;
  std::string path = name;
  for (const std::string& folder : search_folders(opener)) {
    if (access(cat(folder, "/", name).c_str(), F_OK) != 0) continue;
    path = cat(folder, "/", name);
    break;
  }
  if (dlopen(path.c_str(), RTLD_LAZY) != nullptr) return std::nullopt;
  return dlerror();
}

std::vector<Unloadable> load_all() {
  const Stack stack = loaded_stack();
  const auto part = [&](const char* name) {
    return cat("libcudnn_", name, ".so.", stack.cudnn.major);
  };
  std::vector<Unloadable> failures;
  const auto load = [&](const std::string& opener, const std::string& name) {
    const std::optional<std::string> reason = load_for(opener, name);
    if (reason) failures.push_back({name, *reason});
    return !reason;
  };

  const std::string cudnn = cat("libcudnn.so.", stack.cudnn.major);

  for (const char* name : {"graph", "heuristic", "engines_runtime_compiled", "ops"}) {
    load(cudnn, part(name));
  }
  if (load(cudnn, part("engines_precompiled"))) {
    load(part("engines_precompiled"), cat("libcublasLt.so.", stack.cuda.major));
  }
  load(part("graph"), cat("libnvrtc.so.", stack.cuda.major));
  watch_for_exit();
  return failures;
}

bool is_cublaslt(const Unloadable& library) { return mentions(library.name, "libcublasLt"); }
bool lacks_driver(const Unloadable& library) { return mentions(library.reason, "libcuda.so"); }

}  // namespace

const std::vector<Unloadable>& unloadable_libraries() {
  // Never destroyed, so that static objects of the host program may use the library as they go.
  static const auto& failures = *new std::vector<Unloadable>(load_all());
  return failures;
}

std::string fault_of(const Unloadable& library) {
  if (lacks_driver(library)) {
    return cat("cuDNN ", cudnn_version(),
               " needs the driver's libcuda.so.1 even to plan: ", library.reason,
               ". Install the driver, or use cuDNN 9.29 or later, or 9.26 or earlier.");
  }
  const int cuda = loaded_stack().cuda.major;
  const std::string package =
      is_cublaslt(library)
          ? cat("cuBLAS for CUDA ", cuda, " (pip: nvidia-cublas", cuda < 13 ? "-cu12)" : ")")
      : mentions(library.name, "nvrtc") ? "NVRTC"
                                        : "the whole of cuDNN";
  return cat("cuDNN needs ", library.name, ", which does not load: ", library.reason, ". Install ",
             package, ", or add its folder to LD_LIBRARY_PATH.");
}

void require_libraries() {
  for (const Unloadable& library : unloadable_libraries()) {
    if (is_cublaslt(library) || lacks_driver(library)) {
      fail(ErrorKind::broken_installation, fault_of(library));
    }
  }
}

}  // namespace cudnnkit::detail
