#include "deepwell/runtime/cuda/compiler.h"

#define XXH_INLINE_ALL
#include <fmt/ranges.h>
#include <xxhash.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "deepwell/base/error.h"
#include "deepwell/base/files.h"
#include "deepwell/base/log.h"
#include "deepwell/base/threads.h"
#include "deepwell/runtime/cuda/queue.h"

namespace deepwell::cuda {
namespace {

constexpr std::string_view kCommonSource =
#include "elements.cuh.text"
#include "products.cuh.text"
    ;

/// Characters of kernels. Each module pays for the common source, and one thread compiles it.
constexpr std::size_t kModuleLength = 40000;

/// Empty if the user has no home.
Path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("DEEPWELL_CACHE", "cuda"), std::pair("XDG_CACHE_HOME", "deepwell/cuda"),
        std::pair("HOME", ".cache/deepwell/cuda")}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return Path(folder) / below;
  }
  return {};
}

std::string run_nvrtc(const std::string& source, std::span<const char* const> options) {
  Handle program = nullptr;
  nvrtc().nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  const std::unique_ptr<Handle, Status (*)(Handle*)> owner(&program,
                                                           nvrtc().nvrtcDestroyProgram.raw);
  std::size_t size = 0;
  std::string text;
  if (nvrtc().nvrtcCompileProgram.raw(program, static_cast<int>(options.size()), options.data())) {
    nvrtc().nvrtcGetProgramLogSize(program, &size);
    text.resize(size);
    nvrtc().nvrtcGetProgramLog(program, text.data());
    throw Error("NVRTC cannot compile kernels with {}:\n{}", options[0], text.c_str());
  }
  nvrtc().nvrtcGetCUBINSize(program, &size);
  text.resize(size);
  nvrtc().nvrtcGetCUBIN(program, text.data());
  return text;
}

/// A file of the cache is a digest and an image. The driver would follow a damaged one anywhere.
std::optional<std::string> read_cached(const Path& file) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(file, unreadable)) return std::nullopt;
  const std::string bytes = read_file(file);
  std::string image = bytes.substr(std::min(bytes.size(), digest("").size()));
  return bytes.starts_with(digest(image)) ? std::optional(std::move(image)) : std::nullopt;
}

void write_cached(const Path& file, const std::string& image) try {
  std::filesystem::create_directories(file.parent_path());
  write_file(file, digest(image) + image);
} catch (const std::exception& error) {
  static std::once_flag once;
  std::call_once(once, [&] {
    log_warning("compiled kernels are not kept ({}); DEEPWELL_CACHE names another folder",
                error.what());
  });
}

std::string compiled(const std::string& source, int capability) {
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  const std::string threads = fmt::format("-DTHREADS={}", kThreads);
  // A value may be computed in several kernels, and must have the same bits in all: a table's piece
  // is chosen in one and its basis in another. So the compiler may not contract as it sees fit.
  const std::array options{architecture.c_str(), threads.c_str(), "--fmad=false", "--std=c++17"};
  int major = 0, minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);

  const Path folder = cache_folder();
  const Path file = folder / digest(fmt::format("{}.{} {}\n{}", major, minor, options, source));
  if (folder.empty()) return run_nvrtc(source, options);
  if (std::optional<std::string> image = read_cached(file)) return *image;
  std::string image = run_nvrtc(source, options);
  write_cached(file, image);
  return image;
}

}  // namespace

std::vector<CompiledModule> compile_modules(std::span<const KernelSource* const> kernels,
                                            int capability) {
  std::vector<CompiledModule> modules;
  std::vector<std::string> sources;
  std::set<std::string_view> defined;  // In the last module.
  for (const KernelSource* kernel : kernels) {
    if (sources.empty() || sources.back().size() > kCommonSource.size() + kModuleLength) {
      modules.emplace_back();
      sources.emplace_back(kCommonSource);
      defined.clear();
    }
    modules.back().names.push_back(kernel->name);
    for (const std::string& part : kernel->parts) {
      if (defined.insert(part).second) sources.back() += part;
    }
  }
  parallel_for(std::ssize(modules), [&](std::int64_t index) {
    modules[index].image = compiled(sources[index], capability);
  });
  return modules;
}

std::string digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace deepwell::cuda
