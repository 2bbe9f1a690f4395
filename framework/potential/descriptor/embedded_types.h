#pragma once

#include "deepwell/potential/descriptor/environment.h"
#include "deepwell/potential/descriptor/type_embedding.h"

namespace deepwell {

/// The options of a descriptor with a type embedding.
struct EmbeddedTypesSettings : DescriptorSettings {
  TypeEmbeddingSettings type_embedding;
  bool concat_output_tebd = true;
  CommonSettings common;

  void declare(Options& options) override;
};

/// A descriptor that starts from a type embedding, and may append it to its result.
class EmbeddedTypesDescriptor : public Descriptor {
 public:
  Description operator()(const Neighborhood& neighbors) const final;
  void visit(Visitor& visitor) override { visitor("type_embedding", type_embedding_); }

 protected:
  EmbeddedTypesDescriptor(const EmbeddedTypesSettings& settings, const Types& types,
                          std::int64_t width);

  /// [atom, width]: what each atom starts from. `types` is the embedding, [type, width].
  virtual Tensor embed_atoms(const Batch& batch, const Tensor& types) const {
    return gather(types, batch.atom_type);
  }
  virtual Description describe(const Neighborhood& neighbors, const Tensor& types) const = 0;

  /// For the parameters of the derived class.
  Initializer initializer_;

 private:
  DType dtype_;
  bool appends_embedding_;
  TypeEmbedding type_embedding_;
};

}  // namespace deepwell
