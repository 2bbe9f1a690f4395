set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

deepwell_layer(distributed SOURCES mpi_exchange.cpp USES train PRIVATE MPI::MPI_CXX)
