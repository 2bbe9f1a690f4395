# Every build compiles the targets and tries their seeds. Only `./run fuzz` links libFuzzer.
add_library(fuzz_targets OBJECT dw.cpp entry.cpp graph.cpp npy.cpp pickle.cpp protocol.cpp
            recipe.cpp xyz.cpp ../tensorflow/text_graph.cpp)
target_link_libraries(fuzz_targets PUBLIC deepwell::datasets deepwell::formats deepwell::server
                      libzip::zip test_support)
target_include_directories(fuzz_targets SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
set_source_files_properties(protocol.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Asio

deepwell_test(fuzz SOURCES seeds_test.cpp LINK fuzz_targets)

if(DEEPWELL_FUZZ)
  # Only the layers that see the input guide the search. Counters would slow the others' loops.
  foreach(layer base graph nn datasets tensorflow formats server)
    target_compile_options(deepwell_${layer} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_compile_definitions(deepwell_runtime PRIVATE HWY_COMPILE_ONLY_STATIC)

  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
