#include "deepwell/train/optimizer_step.h"

#include "deepwell/base/text.h"

namespace deepwell {

std::string last_name(const std::string& path) {
  std::vector<std::string_view> names = split(path, '.');
  while (names.size() > 1 && to_number<std::int64_t>(names.back())) names.pop_back();
  return lowercase(names.back());
}

bool holds_vectors(const std::string& path) {
  const std::string name = last_name(path);
  return name == "b" || name == "timestep" || name.find("bias") != std::string::npos ||
         name.starts_with("adam_");
}

}  // namespace deepwell
