deepwell_test(setup SOURCES file_server.cpp run_test.cpp LINK Threads::Threads)
