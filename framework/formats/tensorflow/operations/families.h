#pragma once

#include "deepwell/tensorflow/operations.h"

// The standard mappings. Each family is in the file of its name.

namespace deepwell::tensorflow {

void add_sources(Operations& operations);
void add_arithmetic(Operations& operations);
void add_layout(Operations& operations);
void add_slicing(Operations& operations);
void add_indexing(Operations& operations);
void add_reductions(Operations& operations);
void add_products(Operations& operations);

}  // namespace deepwell::tensorflow
