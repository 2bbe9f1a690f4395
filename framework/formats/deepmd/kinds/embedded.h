#pragma once

#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/layers.h"

// What the descriptors with a type embedding share.

namespace deepwell::deepmd {

/// The settings that they all have. `newest` is the last "@version" that is known.
Json embedded_types_settings(const Json& tree, int newest);
/// Those settings, and the type embedding.
void describe_embedded_types(const Part& part, const Json& settings, int version);

/// A TypeEmbedding for `types`.
void describe_type_embedding(const Part& part, const Types& types, bool from_configurations);

/// The environment and networks of a TwoBodyBlock or ThreeBodyBlock. `network` has the settings of
/// the networks.
void describe_block(const Part& part, const Json& settings, const ListKeys& keys,
                    const Json& network);

}  // namespace deepwell::deepmd
