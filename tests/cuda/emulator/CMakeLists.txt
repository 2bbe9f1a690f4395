# NVIDIA's libraries, emulated on the CPU, under their own names in build/emulator.
set(hints ${DEEPWELL_CUDA_TOOLKIT} ${DEEPWELL_CUDA_TOOLKIT}/targets/x86_64-linux
          ${DEEPWELL_CUDA_TOOLKIT}/targets/sbsa-linux)
find_path(CUDA_HEADERS cuda.h HINTS ${hints} PATH_SUFFIXES include REQUIRED NO_DEFAULT_PATH)
find_path(NCCL_HEADERS nccl.h HINTS ${hints} PATH_SUFFIXES include REQUIRED NO_DEFAULT_PATH)
find_library(REAL_NVRTC nvrtc HINTS ${hints} PATH_SUFFIXES lib lib64 REQUIRED NO_DEFAULT_PATH)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_library(emulated_cuda SHARED blas.cpp blocks.cpp declarations.cpp driver.cpp nvrtc.cpp)
target_compile_definitions(emulated_cuda PRIVATE REAL_NVRTC="${REAL_NVRTC}"
  HOST_COMPILER="${CMAKE_CXX_COMPILER}" EMULATOR_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
  EMULATOR_LIBRARY="${PROJECT_BINARY_DIR}/emulator/libcuda.so.1")
# The checked longjmp refuses to go to another stack.
target_compile_options(emulated_cuda PRIVATE -U_FORTIFY_SOURCE)
target_include_directories(emulated_cuda SYSTEM PUBLIC ${CUDA_HEADERS} ${CUDA_HEADERS}/cccl ${NCCL_HEADERS})
target_link_libraries(emulated_cuda PRIVATE deepwell::runtime ${CMAKE_DL_LIBS})

add_library(emulated_nccl SHARED nccl.cpp)
target_link_libraries(emulated_nccl PRIVATE emulated_cuda MPI::MPI_CXX)

set(folder ${PROJECT_BINARY_DIR}/emulator)
set_target_properties(emulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
set_target_properties(emulated_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${folder})
file(MAKE_DIRECTORY ${folder})
foreach(name libcublas.so.13 libnvrtc.so.13)
  file(CREATE_LINK libcuda.so.1 ${folder}/${name} SYMBOLIC)
endforeach()
