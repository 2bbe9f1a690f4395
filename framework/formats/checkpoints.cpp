#include "deepwell/formats/checkpoints.h"

#include <utility>

#include "deepwell/base/text.h"
#include "deepwell/formats/model_file.h"

namespace deepwell {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPointer = "checkpoint";

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// Makes `name` a file with the content of `file`, atomically. A hard link, unlike a symbolic one,
/// can be copied elsewhere alone. Some file systems have none, and get a copy.
void replace_by_link(const Path& name, const Path& file) {
  const Path temporary = name.string() + ".partial";
  fs::remove(temporary);
  std::error_code no_links;
  fs::create_hard_link(file, temporary, no_links);
  if (no_links) fs::copy_file(file, temporary);
  fs::rename(temporary, name);
}

std::optional<Path> with_model_suffix(const Path& stem) {
  std::optional<Path> found;
  for (const char* suffix : {".dw", ".pt", ".pth", ".pb"}) {
    const Path file = stem.string() + suffix;
    if (!fs::exists(file)) continue;
    if (found)
      throw Error("{} may mean {} or {}; name one of them", stem.string(), found->string(),
                  file.string());
    found = file;
  }
  return found;
}

}  // namespace

Checkpoints::Checkpoints(Path prefix, std::int64_t keep, const Path& folder, std::string suffix)
    : prefix_(std::move(prefix)),
      keep_(keep),
      folder_(folder.empty() ? prefix_.parent_path() : folder),
      suffix_(std::move(suffix)) {}

Checkpoints Checkpoints::of_average(std::int64_t keep) const {
  const std::string name = prefix_.stem().string() + "_ema" + prefix_.extension().string();
  Checkpoints average(prefix_.parent_path() / name, keep, folder_, suffix_);
  average.has_pointer_ = false;
  return average;
}

Path Checkpoints::numbered_file(std::int64_t step) const {
  return folder_ / fmt::format("{}-{}{}", prefix_.filename().string(), step, suffix_);
}

Path Checkpoints::pointer_beside() const { return folder_of(prefix_) / kPointer; }

void Checkpoints::prepare() const {
  for (const Path& file : {newest(), numbered_file(0), Path(kPointer)}) {
    std::error_code reported_below;
    fs::create_directories(folder_of(file), reported_below);
    const AtomicFile trial(file);
  }
}

Path Checkpoints::save(std::int64_t step, std::span<const Head> heads,
                       const State& training) const {
  const Path file = numbered_file(step);
  save_heads(file, heads, training);
  replace_by_link(newest(), file);
  if (has_pointer_) {
    write_file(kPointer, newest().string() + "\n");
    if (prefix_.has_parent_path())
      write_file(pointer_beside(), newest().filename().string() + "\n");
  }

  // Later steps belong to the run that this one was restarted from the middle of, and stay.
  std::map<std::int64_t, Path> earlier = numbered();
  earlier.erase(earlier.upper_bound(step), earlier.end());
  while (keep_ > 0 && std::ssize(earlier) > keep_)
    fs::remove(earlier.extract(earlier.begin()).mapped());
  return file;
}

std::map<std::int64_t, Path> Checkpoints::numbered() const {
  std::map<std::int64_t, Path> found;
  const Path folder = folder_of(numbered_file(0));
  if (!fs::is_directory(folder)) return found;
  const std::string start = prefix_.filename().string() + "-";
  for (const Path& file : fs::directory_iterator(folder)) {
    const std::string stem = file.stem().string();
    if (file.extension() != suffix_ || !stem.starts_with(start)) continue;
    if (const auto step = to_number<std::int64_t>(stem.substr(start.size()))) found[*step] = file;
  }
  return found;
}

std::vector<Path> Checkpoints::files() const {
  std::vector<Path> files;
  for (const auto& [step, file] : numbered()) files.push_back(file);
  // The pointer is shared by all prefixes in a folder, so it goes only with its checkpoint.
  if (!fs::exists(newest())) return files;
  files.push_back(newest());
  if (has_pointer_ && fs::is_regular_file(pointer_beside())) files.push_back(pointer_beside());
  return files;
}

Path find_model(const Path& path) {
  if (path.filename() == kPointer && fs::is_regular_file(path)) return find_model(folder_of(path));
  if (fs::is_directory(path)) {
    if (fs::is_regular_file(path / kPointer))
      return path / split(read_text(path / kPointer), '\n')[0];
    if (const auto file = with_model_suffix(path / "model.ckpt")) return *file;
    throw Error("the folder {} holds no checkpoint", path.string());
  }
  if (fs::exists(path)) return path;
  if (const auto file = with_model_suffix(path)) return *file;
  throw Error("there is no model or checkpoint {}", path.string());
}

}  // namespace deepwell
