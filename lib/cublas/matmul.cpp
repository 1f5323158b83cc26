#include "cublas/matmul.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "core/types.hpp"

// cuDNN needs the library, but a build does not need its header.
#if __has_include(<cublasLt.h>)

#include <cublasLt.h>
#include <dlfcn.h>

#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <variant>

#include "core/footprint.hpp"
#include "core/key.hpp"
#include "core/lru.hpp"
#include "driver/cuda_context.hpp"
#include "driver/libraries.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {
namespace {

// It is looked up among the loaded libraries, since it must be the copy that cuDNN uses.
void* library() {
  static void* const loaded = [] {
    unloadable_libraries();
    return dlopen(cat("libcublasLt.so.", loaded_stack().cuda.major).c_str(),
                  RTLD_LAZY | RTLD_NOLOAD);
  }();
  return loaded;
}

void require(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_EXECUTION_FAILED) detail::require(cudaGetLastError(), doing);
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::out_of_memory : ErrorKind::library_call,
       doing, " failed with cuBLAS status ", static_cast<int>(status),
       ". To keep to cuDNN's kernels, forbid Feature::glue.");
}

template <class Function>
Function look_up(const char* name) {
  void* const found = library() != nullptr ? dlsym(library(), name) : nullptr;
  if (found == nullptr) fail(ErrorKind::broken_installation, "cuBLASLt has no ", name, ".");
  return reinterpret_cast<Function>(found);
}

#define CK_CUBLAS(function, ...)                                                         \
  do {                                                                                   \
    static const auto call = look_up<decltype(&function)>(#function);                    \
    require(call_through_seam(#function, [&] { return call(__VA_ARGS__); }), #function); \
  } while (false)

// One for each CUDA context. They are never destroyed, since that would synchronise the device.
cublasLtHandle_t current_handle() {
  static auto& mutex = *new std::mutex;
  static auto& handles = *new std::map<CudaContext::Id, cublasLtHandle_t>;
  const CudaContext::Id context = CudaContext::current().id();
  const std::lock_guard lock(mutex);
  if (handles.count(context) == 0) {
    cublasLtHandle_t handle = nullptr;
    CK_CUBLAS(cublasLtCreate, &handle);
    watch_for_exit();
    handles[context] = handle;
  }
  return handles[context];
}

cudaDataType cuda_type_of(DataType type) {
  if (is_half(type)) return type == f16 ? CUDA_R_16F : CUDA_R_16BF;
  return type == f32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasLtMatrixLayoutOpaque_t layout_of(const CublasMatrix& matrix) {
  const TensorView& view = matrix.view;
  const cudaDataType type = cuda_type_of(view.type);
  cublasLtMatrixLayoutOpaque_t layout{};
  CK_CUBLAS(cublasLtMatrixLayoutInit_internal, &layout, sizeof layout, type,
            static_cast<std::uint64_t>(matrix.rows), static_cast<std::uint64_t>(matrix.columns),
            matrix.column_stride);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    CK_CUBLAS(cublasLtMatrixLayoutSetAttribute, &layout, attribute, &value, sizeof value);
  };
  if (view.dims[0] > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(view.dims[0]));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, view.strides[0]);
  }
  return layout;
}

cublasLtMatmulDescOpaque_t operation_of(const CublasForm& form) {
  cublasLtMatmulDescOpaque_t operation{};
  const DataType type = form.left.view.type;
  // Variables of the environment can turn any other f32 compute type into TF32 or bf16.
  const cublasComputeType_t compute = type == f32   ? CUBLAS_COMPUTE_32F_PEDANTIC
                                      : type == f64 ? CUBLAS_COMPUTE_64F
                                                    : CUBLAS_COMPUTE_32F;
  CK_CUBLAS(cublasLtMatmulDescInit_internal, &operation, sizeof operation, compute,
            cuda_type_of(compute_type(type)));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    CK_CUBLAS(cublasLtMatmulDescSetAttribute, &operation, attribute, &value, sizeof value);
  };
  if (form.left.use == CublasMatrix::Use::transposed) set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (form.right.use == CublasMatrix::Use::transposed)
    set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  if (form.bias)
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, form.activation == CublasForm::Activation::gelu_tanh
                                           ? CUBLASLT_EPILOGUE_GELU_BIAS
                                           : CUBLASLT_EPILOGUE_BIAS);
  return operation;
}

// Of every matrix of the batch.
std::uint32_t alignment_of(const CublasMatrix& matrix) {
  const TensorView& view = matrix.view;
  const std::int64_t step = view.dims[0] > 1 ? view.strides[0] : 0;
  return static_cast<std::uint32_t>(
      std::gcd(alignment_of(view), static_cast<std::size_t>(step) * size_of(view.type)));
}

cublasLtMatmulPreferenceOpaque_t preference_of(const CublasForm& form, std::uint64_t workspace) {
  cublasLtMatmulPreferenceOpaque_t preference{};
  CK_CUBLAS(cublasLtMatmulPreferenceInit_internal, &preference, sizeof preference);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    CK_CUBLAS(cublasLtMatmulPreferenceSetAttribute, &preference, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace);
  // The other ways to add up partial sums round them to the type of the result.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(form.left));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(form.right));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(form.result));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(form.result));
  return preference;
}

// From cuBLAS 12.6.3 to 13.4, algorithm 66 can give wrong sums if its splits do not divide the
// depth.
bool splits_unevenly(const cublasLtMatmulAlgo_t& algorithm, const CublasMatrix& left) {
  const auto setting = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
    std::int32_t value = 0;
    std::size_t written = 0;
    CK_CUBLAS(cublasLtMatmulAlgoConfigGetAttribute, &algorithm, attribute, &value, sizeof value,
              &written);
    return value;
  };
  const std::int64_t depth = left.use == CublasMatrix::Use::as_is ? left.columns : left.rows;
  return setting(CUBLASLT_ALGO_CONFIG_ID) == 66 &&
         depth % std::max(setting(CUBLASLT_ALGO_CONFIG_SPLITK_NUM), 1) != 0;
}

using Choice = cublasLtMatmulHeuristicResult_t;

// Of a handle and the words of some opaque descriptors.
template <class... Words>
std::string key_of(cublasLtHandle_t handle, const Words&... descriptors) {
  std::string key = Key().add(address_of(handle)).bytes();
  (key.append(reinterpret_cast<const char*>(descriptors), sizeof descriptors), ...);
  return key;
}

// The share of the card that is busy, over the waves of blocks that the kernel takes.
float utilization_of(const Choice& choice) {
  return choice.wavesCount / std::max(std::ceil(choice.wavesCount), 1.0F);
}

// The best of the leading choices that an earlier call returned and that fits `room`, or else the
// first. Those further down, or that leave more of the card idle, are too often much slower.
Choice carry_over(const std::vector<Choice>& choices, std::size_t room, cublasLtHandle_t handle,
                  const cublasLtMatmulDescOpaque_t& operation) {
  constexpr std::size_t leading = 4;
  static auto& returned = *new SharedLru<std::monostate>(4096);
  const auto kernel = [&](std::size_t i) {
    return key_of(handle, operation.data, choices[i].algo.data);
  };
  for (std::size_t i = 0; i < std::min(leading, choices.size()); ++i) {
    const bool fills_card = utilization_of(choices[i]) >= 0.95F * utilization_of(choices.front());
    if (fills_card && choices[i].workspaceSize <= room && returned.find(kernel(i)))
      return choices[i];
  }
  returned.insert(kernel(0), {});
  return choices.front();
}

}  // namespace

struct CublasMatmul::State {
  bool has_bias;
  DataType arithmetic;
  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t left;
  cublasLtMatrixLayoutOpaque_t right;
  cublasLtMatrixLayoutOpaque_t result;
  Choice choice{};
};

std::size_t cublas_version() {
  return library() != nullptr ? look_up<decltype(&cublasLtGetVersion)>("cublasLtGetVersion")() : 0;
}

Refusal unfit_for_cublas(const CublasForm& form, ComputeCapability card) {
  if (library() == nullptr) return "cuDNN has not loaded cuBLASLt";
  const auto is_shared = [](const CublasMatrix& matrix) {
    return matrix.view.dims[0] > 1 && matrix.view.strides[0] == 0;
  };
  if (card.major != 12 || !(is_shared(form.left) || is_shared(form.right))) return std::nullopt;
  const std::size_t version = cublas_version();
  if (version < 130100 || version > 130600) return std::nullopt;
  return "on this card, cuBLASLt 13.1.0 to 13.6.0 can read past a matrix that a batch shares";
}

CublasMatmul::CublasMatmul(const CublasForm& form, std::size_t room, CublasKernel kernel)
    : state_(
          std::make_unique<State>(State{form.bias.has_value(), compute_type(form.left.view.type),
                                        current_handle(), operation_of(form), layout_of(form.left),
                                        layout_of(form.right), layout_of(form.result)})) {
  const auto best_within = [&](std::size_t bytes) {
    // Each query takes about as long as planning a layer does, and a model repeats its layers.
    static auto& answers = *new SharedLru<std::vector<Choice>>(1024);
    cublasLtMatmulPreferenceOpaque_t preference = preference_of(form, bytes);
    std::string key = key_of(state_->handle, state_->operation.data, state_->left.data,
                             state_->right.data, state_->result.data, preference.data);
    if (std::optional<std::vector<Choice>> known = answers.find(key)) return std::move(*known);
    std::vector<Choice> choices(8);
    int found = 0;
    CK_CUBLAS(cublasLtMatmulAlgoGetHeuristic, state_->handle, &state_->operation, &state_->left,
              &state_->right, &state_->result, &state_->result, &preference,
              static_cast<int>(choices.size()), choices.data(), &found);
    const auto is_faulty = [&](const Choice& each) {
      return splits_unevenly(each.algo, form.left);
    };
    choices.erase(std::remove_if(choices.begin(), choices.begin() + found, is_faulty),
                  choices.end());
    if (choices.empty()) require(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
    answers.insert(std::move(key), choices);
    return choices;
  };
  // Offered less, the heuristics pass over kernels that would fit, for some up to 10 times slower.
  constexpr std::size_t ample = std::size_t{32} << 20;
  std::vector<Choice> choices = best_within(ample);
  if (choices.front().workspaceSize > room) choices = best_within(room);
  state_->choice = kernel == CublasKernel::carried_over
                       ? carry_over(choices, room, state_->handle, state_->operation)
                       : choices.front();
}

std::size_t CublasMatmul::workspace_bytes() const { return state_->choice.workspaceSize; }

void CublasMatmul::launch(void* const* tensors, void* workspace, cudaStream_t stream) const {
  State& state = *state_;
  // The descriptor holds the address of the bias, so each launch has its own copy.
  cublasLtMatmulDescOpaque_t operation = state.operation;
  if (state.has_bias) {
    CK_CUBLAS(cublasLtMatmulDescSetAttribute, &operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
              static_cast<const void*>(&tensors[3]), sizeof(void*));
  }
  constexpr float one = 1;
  constexpr double wide_one = 1;
  constexpr double zero = 0;  // Its bits are a zero in either type.
  const void* const alpha = state.arithmetic == f64 ? static_cast<const void*>(&wide_one) : &one;
  CK_CUBLAS(cublasLtMatmul, state.handle, &operation, alpha, tensors[0], &state.left, tensors[1],
            &state.right, &zero, tensors[2], &state.result, tensors[2], &state.result,
            &state.choice.algo, workspace, state.choice.workspaceSize, stream);
}

}  // namespace cudnnkit::detail

#else

namespace cudnnkit::detail {

struct CublasMatmul::State {};

std::size_t cublas_version() { return 0; }

Refusal unfit_for_cublas(const CublasForm& /*form*/, ComputeCapability /*card*/) {
  return "this build of cudnnkit found no cublasLt.h";
}

CublasMatmul::CublasMatmul(const CublasForm& form, std::size_t /*room*/, CublasKernel /*kernel*/) {
  fail(ErrorKind::library_call, unfit_for_cublas(form, {}).value(), ".");
}

std::size_t CublasMatmul::workspace_bytes() const { return 0; }

void CublasMatmul::launch(void* const* /*tensors*/, void* /*workspace*/,
                          cudaStream_t /*stream*/) const {}

}  // namespace cudnnkit::detail

#endif

namespace cudnnkit::detail {

CublasMatmul::~CublasMatmul() = default;

std::optional<std::size_t> cublas_workspace(const CublasForm& form, std::size_t room) {
  try {
    return CublasMatmul(form, room, CublasKernel::first_choice).workspace_bytes();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::library_call) throw;
    return std::nullopt;
  }
}

}  // namespace cudnnkit::detail
