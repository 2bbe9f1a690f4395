#include "deepwell/runtime/cuda/libraries.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "deepwell/base/error.h"

namespace deepwell::cuda {
namespace {

constexpr int kOldestToolkit = 12;

/// Where a library is tried. The empty one stands for the loader's own path.
std::vector<std::string> library_folders() {
  std::vector<std::string> folders{""};
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(std::string(home) + "/lib64/");
  if (const char* conda = std::getenv("CONDA_PREFIX"))
    folders.push_back(std::string(conda) + "/lib/");
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

/// Its files in the toolkits that the driver can serve, newest first.
std::vector<std::string> toolkit_files(std::string_view name) {
  int version = 0;
  driver().cuDriverGetVersion(&version);
  if (version / 1000 < kOldestToolkit) {
    throw Error("the NVIDIA driver serves CUDA {}.{}, and Deepwell needs {} or later",
                version / 1000, version % 1000 / 10, kOldestToolkit);
  }
  std::vector<std::string> files;
  for (int major = version / 1000; major >= kOldestToolkit; --major)
    files.push_back(fmt::format("{}.so.{}", name, major));
  return files;
}

constexpr std::string_view kInstallToolkit =
    "Install the CUDA toolkit, and name it in CUDA_HOME or LD_LIBRARY_PATH";

}  // namespace

Library::Library(const std::vector<std::string>& files, std::string_view remedy,
                 const char* describer)
    : describer_(describer) {
  std::string reason;
  for (const std::string& folder : library_folders()) {
    for (const std::string& file : files) {
      file_ = folder + file;
      handle_ = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (reason.empty()) reason = dlerror();
    }
  }
  throw Error("CUDA needs {}, which does not load ({}). {}", fmt::join(files, " or "), reason,
              remedy);
}

void* Library::find(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (found == nullptr) throw Error("{} is too old: it has no {}", file_, symbol);
  return found;
}

void Library::fail(const char* call, Status status) const {
  const char* words = nullptr;
  if (describer_ != nullptr) {
    words = reinterpret_cast<const char* (*)(Status)>(find(describer_))(status);
  } else {
    driver().cuGetErrorString.raw(status, &words);
  }
  throw Error("CUDA: {} failed with status {}: {}", call, status,
              words == nullptr ? "unknown" : words);
}

const Driver& driver() {
  static const Driver loaded{
      {{"libcuda.so.1"}, "Install NVIDIA's driver, or use the device cpu", nullptr}};
  return loaded;
}

const Nvrtc& nvrtc() {
  static const Nvrtc loaded{{toolkit_files("libnvrtc"), kInstallToolkit, "nvrtcGetErrorString"}};
  return loaded;
}

const Blas& blas() {
  static const Blas loaded{{toolkit_files("libcublas"), kInstallToolkit, "cublasGetStatusString"}};
  return loaded;
}

const Nccl& nccl() {
  static const Nccl loaded{
      {{"libnccl.so.2"}, "Install NCCL, and name it in LD_LIBRARY_PATH", "ncclGetErrorString"}};
  return loaded;
}

}  // namespace deepwell::cuda
