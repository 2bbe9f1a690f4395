find_package(Catch2 3 REQUIRED)
include(Catch)

add_library(test_support STATIC support/dpa4.cpp support/files.cpp support/instruction_sets.cpp
            support/numbers.cpp support/potentials.cpp support/shell.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE DEEPWELL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC deepwell::potential Catch2::Catch2 PRIVATE hwy::hwy)

# deepwell_test(LAYER SOURCES ... LINK ...) builds LAYER_tests, whose cases get the label LAYER.
function(deepwell_test layer)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LINK")
  add_executable(${layer}_tests ${test_SOURCES})
  target_link_libraries(${layer}_tests PRIVATE ${test_LINK} test_support Catch2::Catch2WithMain)
  catch_discover_tests(${layer}_tests TEST_PREFIX "${layer}: "
                       PROPERTIES LABELS ${layer} TIMEOUT 600)
endfunction()

add_subdirectory(base)
add_subdirectory(graph)
add_subdirectory(runtime)
add_subdirectory(nn)
add_subdirectory(atoms)
add_subdirectory(potential)
add_subdirectory(dynamics)
add_subdirectory(train)
add_subdirectory(datasets)
add_subdirectory(formats)
add_subdirectory(tensorflow)
add_subdirectory(cli)
add_subdirectory(distributed)
add_subdirectory(interfaces)
add_subdirectory(reference)
add_subdirectory(setup)
