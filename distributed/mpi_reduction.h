#pragma once

#include <mpi.h>

#include "deepwell/train/exchange.h"

namespace deepwell {

MPI_Datatype summable_type(DType dtype);

/// Within a team, each piece goes straight to its owner, which adds the parts in the order of the
/// ranks. The owners of a piece in all teams then all-reduce it. Every rank must call this.
std::unique_ptr<Reduction> make_mpi_reduction(std::vector<Piece> pieces, int team_size);

}  // namespace deepwell
