#pragma once

#include <span>
#include <string>
#include <vector>

namespace deepwell::cuda {

/// CUDA C++, which may use elements.cuh and products.cuh.
struct KernelSource {
  /// Kernels of one name are the same.
  std::string name;
  /// Definitions, which together make up the kernel. Other kernels may have some of them too.
  std::vector<std::string> parts;
};

struct CompiledModule {
  std::vector<std::string> names;
  std::string image;
};

/// Compiles a few kernels at a time, on all threads, or finds them in the cache on disk.
std::vector<CompiledModule> compile_modules(std::span<const KernelSource* const> kernels,
                                            int capability);

/// 32 hexadecimal digits that stand for the text.
std::string digest(std::string_view text);

}  // namespace deepwell::cuda
