#include "runtime/installation.hpp"

#include <link.h>

#include <filesystem>
#include <set>

#include "core/text.hpp"
#include "driver/seam.hpp"

namespace cudnnkit::detail {
namespace {

bool starts_with(const std::string& text, const char* prefix) { return text.rfind(prefix, 0) == 0; }

std::vector<LoadedLibrary> nvidia_libraries() {
  std::vector<LoadedLibrary> found;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        const std::filesystem::path path = info->dlpi_name;
        const std::string name = path.filename();
        for (const char* prefix : {"libcudnn.", "libcudnn_", "libcuda", "libnvrtc", "libcublas"}) {
          if (!starts_with(name, prefix)) continue;
          std::error_code error;
          const std::filesystem::path real = std::filesystem::canonical(path, error);
          static_cast<std::vector<LoadedLibrary>*>(list)->push_back({name, error ? path : real});
        }
        return 0;
      },
      &found);
  return found;
}

std::string folder_of(const LoadedLibrary& library) {
  return std::filesystem::path(library.path).parent_path();
}

void add_mixtures(const Installation& found, std::vector<std::string>& faults) {
  const Version headers = found.cudnn_headers;
  const Version cudnn = found.stack.cudnn;
  if (cudnn.major != headers.major || cudnn.minor < headers.minor) {
    faults.push_back(
        cat("mixed versions: this was built with cuDNN ", headers, " but has loaded ", cudnn,
            ". Rebuild against that one, or put the right folder first in LD_LIBRARY_PATH."));
  }
  if (found.stack.cuda.major != found.cuda_runtime.major ||
      found.stack.cuda.major != found.nvrtc.major) {
    faults.push_back(cat("mixed versions: cuDNN was built for CUDA ", found.stack.cuda.major,
                         ", but the CUDA runtime is ", found.cuda_runtime, " and NVRTC is ",
                         found.nvrtc, ". Install the cuDNN build for your CUDA."));
  }
  std::set<std::string> folders;
  for (const LoadedLibrary& library : found.libraries) {
    if (starts_with(library.name, "libcudnn")) folders.insert(folder_of(library));
  }
  if (folders.size() > 1) {
    faults.push_back(cat("mixed versions: parts of cuDNN come from ",
                         join({folders.begin(), folders.end()}, " and "),
                         ". Put one whole installation first in LD_LIBRARY_PATH."));
  }
}

}  // namespace

Installation inspect_installation() {
  Installation found;
  found.cudnn_headers = cudnn_header_version();
  found.stack = loaded_stack();
  int encoded = 0;
  if (CK_CALL(cudaRuntimeGetVersion, &encoded) != cudaSuccess) encoded = CUDART_VERSION;
  found.cuda_runtime = cuda_version(encoded);
  if (CK_CALL(cudaDriverGetVersion, &encoded) == cudaSuccess && encoded > 0)
    found.driver = cuda_version(encoded);
  found.nvrtc = nvrtc_version();
  try {
    found.card = current_card();
  } catch (const Error& error) {
    found.no_card = {error.kind(), error.what()};
  }
  found.unloadable = unloadable_libraries();
  found.libraries = nvidia_libraries();
  return found;
}

std::vector<Diagnosis::Problem> problems_of(const Installation& installation) {
  std::vector<std::string> faults;
  for (const Unloadable& library : installation.unloadable) faults.push_back(fault_of(library));
  add_mixtures(installation, faults);
  if (const std::optional<Card>& card = installation.card) {
    if (const auto mismatch = stack_mismatch(card->name, card->capability, installation.stack))
      faults.push_back(*mismatch);
  }
  std::vector<Diagnosis::Problem> problems;
  if (installation.no_card) problems.push_back(*installation.no_card);
  for (std::string& fault : faults)
    problems.push_back({ErrorKind::broken_installation, std::move(fault)});
  return problems;
}

}  // namespace cudnnkit::detail
