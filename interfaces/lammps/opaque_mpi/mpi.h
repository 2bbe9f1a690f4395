#pragma once

// LAMMPS's headers include mpi.h for this type alone. The plugin communicates only through LAMMPS,
// and reads no member whose place depends on the type's size, so one build serves every MPI.
using MPI_Comm = struct OpaqueCommunicator*;
