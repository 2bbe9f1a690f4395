# These need a GPU or its emulator, and so are not among CTest's cases: check.sh runs them.
add_executable(cuda_tests EXCLUDE_FROM_ALL
               backend_test.cpp commands_test.cpp search_test.cpp sprint_test.cpp)
target_link_libraries(cuda_tests PRIVATE test_processes Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
add_dependencies(cuda_tests deepwell)

if(DEEPWELL_CUDA_TOOLKIT)
  add_subdirectory(emulator)
endif()
