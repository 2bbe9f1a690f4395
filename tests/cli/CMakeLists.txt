deepwell_test(cli SOURCES analysis_test.cpp graphs_test.cpp init_test.cpp manual_test.cpp
                          atomic_models_test.cpp fine_tuning_test.cpp hard_inputs_test.cpp heads_test.cpp
                          model_files_test.cpp simulate_test.cpp test_test.cpp train_test.cpp workspace.cpp
                          kills_test.cpp mishaps_test.cpp
              LINK deepwell::datasets deepwell::formats)
target_sources(cli_tests PRIVATE columns.cpp disguises.cpp training_data_test.cpp varied_inputs_test.cpp)
add_dependencies(cli_tests deepwell)
target_compile_definitions(cli_tests PRIVATE
  DEEPWELL_PROGRAM="$<TARGET_FILE:deepwell>" DEEPWELL_MPIEXEC="${MPIEXEC_EXECUTABLE}")
