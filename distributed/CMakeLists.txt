set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

deepwell_layer(distributed SOURCES mpi_job.cpp nccl.cpp USES train PRIVATE ${CMAKE_DL_LIBS})

# All that touches MPI is in a module, which a program finds at ../lib from itself.
add_library(deepwell_mpi MODULE mpi_module.cpp mpi_reduction.cpp)
target_link_libraries(deepwell_mpi PRIVATE deepwell::distributed MPI::MPI_CXX)
set_target_properties(deepwell_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS deepwell_mpi DESTINATION lib)

target_compile_definitions(deepwell_distributed PRIVATE
  DEEPWELL_MPI_MODULE="$<TARGET_FILE_NAME:deepwell_mpi>")
target_link_options(deepwell_distributed INTERFACE "LINKER:-rpath,$ORIGIN/../lib")

add_subdirectory(server)
