#include "deepwell/potential/descriptor/embedded_types.h"

namespace deepwell {

void EmbeddedTypesSettings::declare(Options& options) {
  type_embedding.declare(options);
  options("concat_output_tebd", concat_output_tebd,
          "Whether the atom's type embedding is appended to its descriptor.");
  common.declare(options);
}

EmbeddedTypesDescriptor::EmbeddedTypesDescriptor(const EmbeddedTypesSettings& settings,
                                                 const Types& types, std::int64_t width)
    : initializer_(settings.common.weights),
      dtype_(settings.common.weights.dtype()),
      appends_embedding_(settings.concat_output_tebd),
      type_embedding_(settings.type_embedding, types, width, initializer_) {}

Description EmbeddedTypesDescriptor::operator()(const Neighborhood& neighbors) const {
  const Tensor types = type_embedding_(dtype_);
  Description description = describe(neighbors, types);
  if (appends_embedding_) {
    description.scalars =
        concatenate({description.scalars, embed_atoms(neighbors.batch, types)}, 1);
  }
  return description;
}

}  // namespace deepwell
