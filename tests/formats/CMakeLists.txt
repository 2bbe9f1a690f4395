deepwell_test(formats SOURCES config_file_test.cpp dpa4_files_test.cpp model_file_test.cpp
              run_files_test.cpp torch_file_test.cpp torch_settings_test.cpp tree_test.cpp
              LINK deepwell::formats libzip::zip)
