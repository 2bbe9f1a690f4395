find_package(CLI11 REQUIRED)

deepwell_layer(cli
  SOURCES audit.cpp change_bias.cpp charts.cpp check.cpp comparison.cpp compress.cpp console.cpp
          convert.cpp data.cpp detail_files.cpp eval_desc.cpp freeze.cpp graph_listing.cpp
          graph_run.cpp graph_show.cpp init.cpp input_reference.cpp live_page.cpp model_devi.cpp
          model_source.cpp neighbor_stat.cpp report.cpp serve.cpp show.cpp simulate.cpp test.cpp
          test_reports.cpp train.cpp training_data.cpp training_run.cpp training_setup.cpp
          validation_log.cpp
  USES datasets dynamics formats server
  PRIVATE Eigen3::Eigen)

find_path(BOOST_INCLUDE_DIR boost/asio.hpp REQUIRED)
target_sources(deepwell_cli PRIVATE ipi.cpp ipi_socket.cpp)
set_source_files_properties(ipi_socket.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Asio
target_include_directories(deepwell_cli SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})

add_executable(deepwell
  main.cpp
  flags/analysis_commands.cpp
  flags/command_line.cpp
  flags/data_commands.cpp
  flags/graph_commands.cpp
  flags/ipi_command.cpp
  flags/model_commands.cpp
  flags/simulation_commands.cpp
  flags/training_commands.cpp)
target_compile_definitions(deepwell PRIVATE DEEPWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(deepwell PRIVATE deepwell::cli deepwell::distributed CLI11::CLI11)
add_dependencies(deepwell deepwell_mpi)
set_target_properties(deepwell PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS deepwell)
