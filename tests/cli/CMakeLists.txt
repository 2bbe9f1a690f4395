# A folder in which the real program runs, for the tests of other layers too.
add_library(test_workspace STATIC workspace.cpp)
target_link_libraries(test_workspace PUBLIC deepwell::formats test_support)
target_compile_definitions(test_workspace PRIVATE
  DEEPWELL_PROGRAM="$<TARGET_FILE:deepwell>" DEEPWELL_MPIEXEC="${MPIEXEC_EXECUTABLE}")

deepwell_test(cli
  SOURCES analysis_test.cpp atomic_models_test.cpp columns.cpp disguises.cpp fine_tuning_test.cpp
          graphs_test.cpp hard_inputs_test.cpp heads_test.cpp init_test.cpp kills_test.cpp
          manual_test.cpp mishaps_test.cpp model_files_test.cpp simulate_test.cpp test_test.cpp
          train_test.cpp training_data_test.cpp varied_inputs_test.cpp
  LINK deepwell::datasets test_workspace)
add_dependencies(cli_tests deepwell)
