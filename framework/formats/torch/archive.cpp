#include "deepwell/formats/torch/archive.h"

#include <zip.h>

#include "deepwell/base/error.h"

namespace deepwell::torch {
namespace {

zip* open_zip(const Path& path) {
  int code = 0;
  if (zip* archive = zip_open(path.c_str(), ZIP_RDONLY, &code)) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw Error("it is cut off, damaged or not a PyTorch archive ({})", reason);
}

}  // namespace

Archive::Archive(const Path& path) : zip_(open_zip(path), zip_discard) {
  const char* first = zip_get_name(zip_.get(), 0, 0);
  const std::string name = first == nullptr ? "" : first;
  folder_ = name.substr(0, name.find('/') + 1);
}

bool Archive::contains(const std::string& name) const {
  return zip_name_locate(zip_.get(), (folder_ + name).c_str(), 0) >= 0;
}

std::uint64_t Archive::size(const std::string& name) const {
  zip_stat_t entry;
  if (zip_stat(zip_.get(), (folder_ + name).c_str(), 0, &entry) != 0)
    throw Error("the archive has no entry {:?}", name);
  return entry.size;
}

void Archive::read(const std::string& name, std::span<std::byte> target) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(zip_.get(), (folder_ + name).c_str(), 0), zip_fclose);
  if (!file) throw Error("cannot read the entry {:?} ({})", name, zip_strerror(zip_.get()));
  std::byte beyond{};  // The checksum is compared when a read meets the end.
  if (zip_fread(file.get(), target.data(), target.size()) != std::ssize(target) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    throw Error("the entry {:?} is damaged", name);
  }
}

}  // namespace deepwell::torch
