deepwell_test(distributed
  SOURCES faults_test.cpp ledger_test.cpp mpi_test.cpp payloads_test.cpp server_test.cpp
          rivals_test.cpp strangers_test.cpp process.cpp sockets.cpp ../cli/workspace.cpp
  LINK deepwell::formats deepwell::server)
add_dependencies(distributed_tests deepwell)
target_compile_definitions(distributed_tests PRIVATE
  DEEPWELL_PROGRAM="$<TARGET_FILE:deepwell>" DEEPWELL_MPIEXEC="${MPIEXEC_EXECUTABLE}")
