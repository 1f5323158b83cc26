// A libcuda.so.1 with no GPU behind it. With it cuDNN lists the engines that compile at run time,
// compiles them for a device profile, and finalizes their plans. Nothing can be launched.
//
// If STAND_IN_DRIVER_LOADS_NOTHING is set, it refuses each kernel, as a real driver does with code
// for another architecture.
#include <cuda.h>

#include <cstdlib>

namespace {

template <class Handle>
CUresult give(Handle* handle) {
  static char object;
  *handle = reinterpret_cast<Handle>(&object);
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult load(Handle* handle) {
  if (std::getenv("STAND_IN_DRIVER_LOADS_NOTHING") != nullptr) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  return give(handle);
}

CUresult answer(int* value, int number) {
  *value = number;
  return CUDA_SUCCESS;
}

}  // namespace

// cuda.h gives these C linkage.
// NOLINTBEGIN(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
CUresult cuGetErrorName(CUresult, const char** text) { return *text = "stand-in", CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return *text = "stand-in", CUDA_SUCCESS; }

CUresult cuLibraryLoadData(CUlibrary* library, const void*, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return load(library);
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary, const char*) { return give(kernel); }
CUresult cuLibraryUnload(CUlibrary) { return CUDA_SUCCESS; }
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute, CUkernel, CUdevice) {
  return answer(value, 0);
}
CUresult cuKernelSetAttribute(CUfunction_attribute, int, CUkernel, CUdevice) {
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void*) { return load(module); }
CUresult cuModuleLoadDataEx(CUmodule* module, const void*, unsigned, CUjit_option*, void**) {
  return load(module);
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char*) { return give(function); }
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) {
  return answer(value, 0);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int, size_t) {
  return answer(blocks, 1);
}
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuDeviceGet(CUdevice* device, int) { return answer(device, 0); }
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
