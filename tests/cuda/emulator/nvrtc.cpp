// Each source goes to the real NVRTC, which has to accept it without a warning, and then to the
// host's compiler, whose code is what runs.

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "deepwell/base/files.h"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): nvrtc.h names them.
struct _nvrtcProgram {
  std::string source, log, image;
};

namespace {

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(real_nvrtc(), #function))

void* real_nvrtc() {
  static void* library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  return library;
}

bool compile_for_gpu(_nvrtcProgram& ours, int option_count, const char* const* options) {
  nvrtcProgram program = nullptr;
  REAL(nvrtcCreateProgram)(&program, ours.source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  // Its own cache is in the real driver. Not every module uses all of the common constants.
  std::vector<const char*> all{"--no-cache", "--diag-suppress=177"};
  all.insert(all.end(), options, options + option_count);
  const nvrtcResult status =
      REAL(nvrtcCompileProgram)(program, static_cast<int>(all.size()), all.data());
  std::size_t log_size = 0, image_size = 0;
  REAL(nvrtcGetProgramLogSize)(program, &log_size);
  ours.log.resize(log_size);
  REAL(nvrtcGetProgramLog)(program, ours.log.data());
  REAL(nvrtcGetCUBINSize)(program, &image_size);
  REAL(nvrtcDestroyProgram)(&program);
  return status == NVRTC_SUCCESS && log_size <= 1 && image_size > 0;
}

/// An Entry (language.cuh) for each kernel.
std::string entries_of(std::string_view source) {
  constexpr std::string_view kBeforeName = "__launch_bounds__(kThreads)";
  std::string entries;
  for (std::size_t at = 0; (at = source.find(kBeforeName, at)) != std::string_view::npos;) {
    at = source.find_first_not_of(" \n", at + kBeforeName.size());
    entries +=
        fmt::format("Entry<{0}> entry_of_{0};\n", source.substr(at, source.find('(', at) - at));
  }
  return entries;
}

bool compile_for_host(_nvrtcProgram& ours, int option_count, const char* const* options) {
  std::string name = std::filesystem::temp_directory_path() / "kernels-XXXXXX";
  const deepwell::Path folder = mkdtemp(name.data());
  deepwell::write_file(folder / "kernels.cpp", ours.source + entries_of(ours.source));
  std::string command = fmt::format(
      "cd '{}' && '{}' -std=c++20 -w -O0 -ffp-contract=off -pipe -shared -nostdlib -fPIC -include "
      "'{}/language.cuh' "
      "kernels.cpp '{}' -o kernels.so 2>log",
      name, HOST_COMPILER, EMULATOR_SOURCES, EMULATOR_LIBRARY);
  for (int index = 0; index < option_count; ++index) {
    if (std::string_view(options[index]).starts_with("-D"))
      command += fmt::format(" {}", options[index]);
  }
  const bool has_built = std::system(command.c_str()) == 0;  // NOLINT(bugprone-command-processor)
  ours.log = deepwell::read_file(folder / "log") + '\0';
  if (has_built) {
    const std::string library = deepwell::read_file(folder / "kernels.so");
    const std::size_t length = library.size();
    ours.image = std::string(reinterpret_cast<const char*>(&length), sizeof length) + library;
  }
  std::filesystem::remove_all(folder);
  return has_built;
}

}  // namespace

/// No real one has this version, so the cache on disk never mixes their images with ours.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = *minor = 0;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult) { return "the emulator refuses it"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  return compile_for_gpu(*program, count, options) && compile_for_host(*program, count, options)
             ? NVRTC_SUCCESS
             : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  program->log.copy(log, std::string::npos);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  program->image.copy(image, std::string::npos);
  return NVRTC_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
