# These need a GPU or its emulator, and so are not among CTest's cases: check.sh runs them.
add_executable(cuda_tests EXCLUDE_FROM_ALL backend_test.cpp commands_test.cpp search_test.cpp
               sprint_test.cpp ../cli/workspace.cpp ../distributed/process.cpp ../distributed/sockets.cpp)
target_link_libraries(cuda_tests PRIVATE deepwell::formats deepwell::server test_support
                      Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
add_dependencies(cuda_tests deepwell)
target_compile_definitions(cuda_tests PRIVATE
  DEEPWELL_PROGRAM="$<TARGET_FILE:deepwell>" DEEPWELL_MPIEXEC="${MPIEXEC_EXECUTABLE}")

if(DEEPWELL_CUDA_TOOLKIT)
  add_subdirectory(emulator)
endif()
