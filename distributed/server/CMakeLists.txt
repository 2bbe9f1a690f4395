find_package(OpenSSL REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/asio.hpp REQUIRED)

# Only channel.cpp, gate.cpp and link.cpp see Asio, and only http.cpp sees Beast.
deepwell_layer(server
  SOURCES channel.cpp gate.cpp link.cpp http.cpp
          apprentice.cpp credentials.cpp delay_compensation.cpp hub.cpp job.cpp ledger.cpp
          local_link.cpp payloads.cpp protocol.cpp publisher.cpp server.cpp status_page.cpp
          worker.cpp
  USES train
  PRIVATE OpenSSL::SSL Threads::Threads)
target_include_directories(deepwell_server SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
