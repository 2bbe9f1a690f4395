#include <fmt/ranges.h>

#include <bit>
#include <fstream>
#include <span>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/npy.h"
#include "deepwell/datasets/sink.h"
#include "deepwell/datasets/store.h"
#include "deepwell/datasets/text.h"

namespace deepwell::datasets {
namespace {

namespace fs = std::filesystem;

class Folder final : public Store {
 public:
  explicit Folder(Path path) : path_(std::move(path)) {}

  std::string path() const override { return path_.string(); }
  std::string identity() const override { return fs::canonical(path_).string(); }

  std::vector<Entry> entries() const override {
    std::error_code status;
    const fs::directory_iterator listing(path_, status);
    if (status) throw Error("cannot read {}: {}", path(), status.message());
    std::vector<Entry> entries;
    for (const auto& entry : listing) {
      std::string name = entry.path().filename().string();
      if (name.starts_with('.')) continue;  // Editors and archivers hide their copies so.
      const bool is_folder = entry.is_directory(status);
      if (status) log_warning("cannot follow {}: {}", entry.path().string(), status.message());
      entries.push_back({std::move(name), is_folder});
    }
    return entries;
  }

  // A broken link counts, so that it is an error to read and not a missing label.
  bool contains(const std::string& name) const override {
    return fs::exists(fs::symlink_status(path_ / name));
  }

  std::unique_ptr<Store> open(const std::string& name) const override {
    return open_folder(path_ / name);
  }

  NumericArray numbers(const std::string& name) const override {
    return name.ends_with(".npy") ? read_npy(path_ / name) : read_table(path_ / name);
  }

  std::vector<std::string> words(const std::string& name) const override {
    std::vector<std::string> words;
    Lines lines = Lines::of_file(path_ / name);
    within((path_ / name).string(), [&] {
      while (const auto line = lines.next()) {
        for (const auto word : words_before_comment(*line)) words.emplace_back(word);
        check_type_count(words.size());
      }
    });
    return words;
  }

 private:
  Path path_;
};

class FolderSink final : public Sink {
 public:
  explicit FolderSink(Path path) : path_(std::move(path)) {}

  void numbers(const Path& name, const NumericArray& array) override {
    const std::span values = array.values;
    if (name.extension() == ".npy") {
      static_assert(std::endian::native == std::endian::little);
      return write(name,
                   npy_header("<f8", array.shape)
                       .append(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
    }
    std::string text;
    const std::size_t width = values.size() / array.shape.at(0);
    for (std::size_t first = 0; first < values.size(); first += width) {
      text += fmt::format("{}\n", fmt::join(values.subspan(first, width), " "));
    }
    write(name, text);
  }

  void integers(const Path& name, const std::vector<std::int32_t>& values) override {
    write(name, fmt::format("{}\n", fmt::join(values, "\n")));
  }

  void words(const Path& name, const std::vector<std::string>& words) override {
    write(name, fmt::format("{}\n", fmt::join(words, "\n")));
  }

  void flag(const Path& name) override { write(name, ""); }

 private:
  /// Without AtomicFile, whose sync would take minutes for thousands of formulas.
  void write(const Path& name, std::string_view bytes) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream file(path_ / name, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) throw_write_error(path_ / name);
  }

  Path path_;
};

}  // namespace

std::unique_ptr<Sink> create_folder(const Path& folder) {
  return std::make_unique<FolderSink>(folder);
}

std::unique_ptr<Store> open_folder(const Path& folder) { return std::make_unique<Folder>(folder); }

}  // namespace deepwell::datasets
