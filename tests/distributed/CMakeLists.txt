add_library(test_processes STATIC process.cpp sockets.cpp)
target_link_libraries(test_processes PUBLIC deepwell::server test_workspace)

deepwell_test(distributed
  SOURCES faults_test.cpp ledger_test.cpp mpi_test.cpp payloads_test.cpp rivals_test.cpp
          server_test.cpp strangers_test.cpp
  LINK test_processes)
add_dependencies(distributed_tests deepwell)
