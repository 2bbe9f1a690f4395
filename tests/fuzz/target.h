#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace deepwell::fuzz {

using Inputs = std::vector<std::string>;

/// A parser. It may refuse its input by throwing; anything else that stops it is a finding.
struct Target {
  std::string_view name;
  void (*read)(std::string_view bytes);
  /// Inputs that it accepts, for the search to start from.
  Inputs (*seeds)();
};

Target xyz();
Target npy();
Target dw();
Target pickle();
Target graph();
Target protocol();

inline std::vector<Target> targets() { return {xyz(), npy(), dw(), pickle(), graph(), protocol()}; }

}  // namespace deepwell::fuzz
