#pragma once

#include <memory>
#include <span>
#include <string>

#include "deepwell/base/files.h"

struct zip;

namespace deepwell::torch {

/// The zip archive that torch.save and torch.jit.save write. All its entries are in one folder,
/// which the names given here leave out.
class Archive {
 public:
  explicit Archive(const Path& path);

  bool contains(const std::string& name) const;
  /// The bytes that an entry claims to have.
  std::uint64_t size(const std::string& name) const;
  /// Throws unless the entry fills `target` exactly and matches its checksum.
  void read(const std::string& name, std::span<std::byte> target) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::string folder_;
};

}  // namespace deepwell::torch
