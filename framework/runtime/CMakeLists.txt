deepwell_layer(runtime
  SOURCES arena.cpp backend.cpp footprint.cpp fusion.cpp lowering.cpp min_cut.cpp profile.cpp program.cpp
          row_form.cpp schedule.cpp tabulating_program.cpp
          cpu/elementwise.cpp cpu/executable.cpp cpu/gemm.cpp cpu/kernels.cpp cpu/layout.cpp
          cpu/orthonormal.cpp cpu/pairs.cpp cpu/partial_sums.cpp cpu/products.cpp cpu/special.cpp
          cpu/sums.cpp cpu/thin_products.cpp
  USES graph
  PRIVATE Eigen3::Eigen hwy::hwy)

if(NOT EMSCRIPTEN)
  target_sources(deepwell_runtime PRIVATE
    cuda/compiler.cpp cuda/executable.cpp cuda/formulas.cpp cuda/gpu.cpp cuda/job.cpp
    cuda/launches.cpp cuda/libraries.cpp cuda/loops.cpp cuda/products.cpp cuda/queue.cpp)
  deepwell_embed(deepwell_runtime cuda/elements.cuh cuda/products.cuh)
  target_include_directories(deepwell_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_link_libraries(deepwell_runtime PRIVATE ${CMAKE_DL_LIBS})
endif()

# Each instruction set costs compile time. On x86 these remain: AVX-512, AVX2 and SSE2.
target_compile_definitions(deepwell_runtime PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")

# Kernels that only move elements treat them as integers of the same size.
set_source_files_properties(cpu/elementwise.cpp cpu/layout.cpp PROPERTIES
  COMPILE_OPTIONS -fno-strict-aliasing)

# Highway includes each of these once for each instruction set.
set_source_files_properties(cpu/elementwise.cpp cpu/gemm.cpp cpu/sums.cpp cpu/thin_products.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The frames with which GCC's AddressSanitizer finds uses after return are not aligned for AVX-512.
if(DEEPWELL_SANITIZE)
  target_compile_options(deepwell_runtime PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-use-after-return=0>)
endif()

# Eigen's QR takes long to compile, and seldom changes.
set_source_files_properties(cpu/orthonormal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
