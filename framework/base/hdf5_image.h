#pragma once

#include <H5FDcore.h>

#include <algorithm>
#include <highfive/H5File.hpp>

#include "deepwell/base/error.h"
#include "deepwell/base/files.h"

// HDF5 files are assembled in memory, since the library crashes after a write to a full disk. This
// header is for the layers that link HighFive.

namespace deepwell {

/// `path` is where it is to go.
inline HighFive::File hdf5_in_memory(const Path& path) {
  struct InMemory {
    static void apply(hid_t properties) {
      H5Pset_fapl_core(properties, /*increment=*/16 << 20, /*backing_store=*/false);
    }
  };
  HighFive::FileAccessProps access;
  access.add(InMemory());
  return HighFive::File(path.string() + ".memory", HighFive::File::Truncate, access);
}

inline std::string image_of(HighFive::File& file) {
  file.flush();
  const ssize_t size = H5Fget_file_image(file.getId(), nullptr, 0);
  std::string image(std::max<ssize_t>(size, 0), '\0');
  if (size <= 0 || H5Fget_file_image(file.getId(), image.data(), image.size()) != size)
    throw Error("HDF5 could not assemble the file");
  return image;
}

}  // namespace deepwell
