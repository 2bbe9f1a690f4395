#include <algorithm>
#include <highfive/H5Utility.hpp>
#include <highfive/highfive.hpp>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/base/hdf5_image.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/sink.h"
#include "deepwell/datasets/store.h"

namespace deepwell::datasets {
namespace {

/// Deflate, HDF5's usual compression, cannot do better than about 1,030 to 1.
constexpr double kMaxCompression = 2000;

/// Runs calls of the HDF5 library, whose failures become an Error and are not printed.
template <class Action>
auto quietly(const std::string& place, const Action& action) {
  const HighFive::SilenceHDF5 silence;
  return within(place, action);
}

/// HDF5 lets a tiny file declare a huge dataset, and reads what was never written as zeros.
void check_stored(const HighFive::DataSet& dataset) {
  auto declared = static_cast<double>(dataset.getDataType().getSize());
  for (const auto extent : dataset.getDimensions()) declared *= static_cast<double>(extent);
  const auto stored =
      std::min<std::uint64_t>(dataset.getStorageSize(), dataset.getFile().getFileSize());
  if (declared > kMaxCompression * static_cast<double>(stored)) {
    throw Error("the dataset declares {} bytes, but only {} are stored", declared, stored);
  }
}

class Group final : public Store {
 public:
  /// `prefix` is what stands before the name of an entry: "file.hdf5#/" or "file.hdf5#/group/".
  Group(HighFive::Group group, std::string path, std::string prefix)
      : group_(std::move(group)), path_(std::move(path)), prefix_(std::move(prefix)) {}

  std::string path() const override { return path_; }

  std::string identity() const override {
    return quietly(path_, [&] {
      return fmt::format("{}#{}", std::filesystem::canonical(group_.getFile().getName()).string(),
                         group_.getAddress());
    });
  }

  std::vector<Entry> entries() const override {
    return quietly(path_, [&] {
      std::vector<Entry> entries;
      for (const std::string& name : group_.listObjectNames()) {
        entries.push_back({name, group_.getObjectType(name) == HighFive::ObjectType::Group});
      }
      return entries;
    });
  }

  bool contains(const std::string& name) const override {
    return quietly(path_, [&] { return group_.exist(name); });
  }

  std::unique_ptr<Store> open(const std::string& name) const override {
    const std::string path = prefix_ + name;
    return quietly(
        path, [&] { return std::make_unique<Group>(group_.getGroup(name), path, path + '/'); });
  }

  NumericArray numbers(const std::string& name) const override {
    return quietly(prefix_ + name, [&] {
      const HighFive::DataSet dataset = group_.getDataSet(name);
      check_stored(dataset);
      const auto shape = dataset.getDimensions();
      NumericArray array{{shape.begin(), shape.end()},
                         std::vector<double>(dataset.getElementCount())};
      if (!array.values.empty()) dataset.read_raw(array.values.data());
      return array;
    });
  }

  std::vector<std::string> words(const std::string& name) const override {
    return quietly(prefix_ + name, [&] {
      const HighFive::DataSet dataset = group_.getDataSet(name);
      check_stored(dataset);
      check_type_count(dataset.getElementCount());
      auto words = dataset.read<std::vector<std::string>>();
      for (std::string& word : words) std::erase(word, '\0');  // NumPy pads to one length.
      return words;
    });
  }

 private:
  HighFive::Group group_;  // Keeps the file open.
  std::string path_, prefix_;
};

class FileSink final : public Sink {
 public:
  explicit FileSink(const Path& path) : path_(path), file_(hdf5_in_memory(path)) {}

  void numbers(const Path& name, const NumericArray& array) override {
    const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
    write(name, [&] {
      file_.createDataSet<double>(name, HighFive::DataSpace(shape)).write_raw(array.values.data());
    });
  }

  void integers(const Path& name, const std::vector<std::int32_t>& values) override {
    write(name, [&] { file_.createDataSet(name, values); });
  }

  /// Of one length, which is how NumPy takes them for text.
  void words(const Path& name, const std::vector<std::string>& words) override {
    const HighFive::FixedLengthStringType type(
        std::ranges::max(words, {}, &std::string::size).size(),
        HighFive::StringPadding::NullPadded);
    write(name,
          [&] { file_.createDataSet(name, HighFive::DataSpace::From(words), type).write(words); });
  }

  void flag(const Path& name) override {
    write(name, [&] { file_.createDataSet(name, std::int32_t{1}); });
  }

  void finish() override { write_file(path_, image_of(file_)); }

 private:
  static void write(const Path& name, FunctionRef<void()> action) {
    quietly("writing " + name.string(), action);
  }

  Path path_;
  HighFive::File file_;
};

}  // namespace

std::unique_ptr<Sink> create_hdf5(const Path& file) {
  return quietly(file.string(), [&] { return std::make_unique<FileSink>(file); });
}

std::unique_ptr<Store> open_hdf5(const Path& file, const std::string& group) {
  const std::string path = file.string();
  std::unique_ptr<Store> root = quietly(path, [&] {
    return std::make_unique<Group>(HighFive::File(path).getGroup("/"), path, path + "#/");
  });
  return group.empty() ? std::move(root) : root->open(group);
}

}  // namespace deepwell::datasets
