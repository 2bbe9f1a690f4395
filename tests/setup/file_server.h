#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace deepwell::testing {

/// An HTTP server on a free loopback port. It has one file, and answers 404 for any other.
class FileServer {
 public:
  FileServer(std::string name, std::string bytes);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer();

  std::string url(const std::string& name) const;
  int requests() const { return requests_; }

 private:
  void answer(int connection);

  std::string name_, bytes_;
  int listener_;
  int port_ = 0;
  std::atomic<int> requests_ = 0;
  std::thread thread_;
};

}  // namespace deepwell::testing
