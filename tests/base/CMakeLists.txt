deepwell_test(base SOURCES file_lock_test.cpp files_test.cpp options_test.cpp
                           random_test.cpp threads_test.cpp)
