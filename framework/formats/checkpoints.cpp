#include "deepwell/formats/checkpoints.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "deepwell/base/text.h"
#include "deepwell/formats/dw_file.h"

namespace deepwell {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPointer = "checkpoint";

/// Makes `name` a file with the content of `file`, atomically. A hard link, unlike a symbolic one,
/// can be copied elsewhere alone. Some file systems have none, and get a copy.
void replace_by_link(const Path& name, const Path& file) {
  const Path temporary = name.string() + ".link.partial";
  fs::remove(temporary);
  std::error_code no_links;
  fs::create_hard_link(file, temporary, no_links);
  no_links ? write_file(name, read_file(file)) : fs::rename(temporary, name);
}

/// The files NAME-STEP.SUFFIX, for the path NAME.SUFFIX.
std::map<std::int64_t, Path> numbered_like(const Path& path) {
  std::map<std::int64_t, Path> found;
  if (!fs::is_directory(folder_of(path))) return found;
  const std::string start = path.stem().string() + "-";
  for (const Path& file : fs::directory_iterator(folder_of(path))) {
    const std::string stem = file.stem().string();
    if (file.extension() != path.extension() || !stem.starts_with(start)) continue;
    const auto step = to_number<std::int64_t>(stem.substr(start.size()));
    if (step && stem == start + std::to_string(*step))
      found[*step] = path.parent_path() / file.filename();
  }
  return found;
}

bool is_intact(const Path& file) {
  try {
    parse_dw(read_file(file));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

std::optional<Path> intact_before(const Path& file, const Path& folder) {
  const Path place = folder.empty() ? file.parent_path() : folder;
  std::map<std::int64_t, Path> earlier = numbered_like(place / file.filename());
  const std::string stem = file.stem().string();
  const std::size_t dash = stem.rfind('-');
  const auto step = to_number<std::int64_t>(dash == std::string::npos ? "" : stem.substr(dash + 1));
  if (earlier.empty() && step) {
    earlier = numbered_like(place / (stem.substr(0, dash) + file.extension().string()));
    earlier.erase(earlier.lower_bound(*step), earlier.end());
  }
  for (const auto& [number, candidate] : std::views::reverse(earlier)) {
    if (is_intact(candidate)) return candidate;
  }
  return std::nullopt;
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

std::vector<Path> Checkpoints::pointers() const {
  if (!has_pointer_) return {};
  if (!prefix_.has_parent_path()) return {kPointer};
  return {kPointer, prefix_.parent_path() / kPointer};
}

std::vector<Path> Checkpoints::names() const {
  std::vector<Path> names{newest(), unnumbered_file()};
  std::ranges::copy(pointers(), std::back_inserter(names));
  return names;
}

Path Checkpoints::save(std::int64_t step, std::span<const Head> heads,
                       const State& training) const {
  const Path file = numbered_file(step);
  save_heads(file, heads, training);
  replace_by_link(newest(), file);
  for (const Path& pointer : pointers())
    write_file(pointer, (pointer == kPointer ? newest() : newest().filename()).string() + "\n");

  // Later steps belong to the run that this one was restarted from the middle of, and stay.
  std::map<std::int64_t, Path> earlier = numbered();
  earlier.erase(earlier.upper_bound(step), earlier.end());
  while (keep_ > 0 && std::ssize(earlier) > keep_)
    fs::remove(earlier.extract(earlier.begin()).mapped());
  return file;
}

std::map<std::int64_t, Path> Checkpoints::numbered() const {
  return numbered_like(unnumbered_file());
}

std::vector<Path> Checkpoints::files() const {
  std::vector<Path> files = pointers();
  files.push_back(newest());
  for (const auto& [step, file] : numbered()) files.push_back(file);
  std::erase_if(files, [](const Path& file) { return !fs::is_regular_file(file); });
  return files;
}

bool Checkpoints::include(const Path& file) const {
  const auto is_it = [&](const Path& own) { return fs::equivalent(own, file); };
  const auto is_like_it = [&](const Path& own) {
    return fs::file_size(own) == fs::file_size(file) && read_file(own) == read_file(file);
  };
  const std::vector<Path> all = files();
  return std::ranges::any_of(all, is_it) || std::ranges::any_of(all, is_like_it);
}

void naming_previous(const Path& file, FunctionRef<void()> read, const Path& folder) {
  try {
    read();
  } catch (const std::exception& error) {
    const std::optional<Path> previous = intact_before(file, folder);
    if (!previous || is_intact(file)) throw;
    throw Error("{}. The last intact checkpoint is {}", error.what(), previous->string());
  }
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
