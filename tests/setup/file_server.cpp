#include "setup/file_server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fmt/format.h>
#include <cerrno>
#include <system_error>
#include <utility>

namespace deepwell::testing {

FileServer::FileServer(std::string name, std::string bytes)
    : name_(std::move(name)),
      bytes_(std::move(bytes)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (listener_ < 0 || bind(listener_, generic, size) != 0 || listen(listener_, 4) != 0 ||
      getsockname(listener_, generic, &size) != 0)
    throw std::system_error(errno, std::generic_category(), "listening on the loopback interface");
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
      answer(connection);
      close(connection);
    }
  });
}

FileServer::~FileServer() {
  shutdown(listener_, SHUT_RDWR);  // Makes accept() fail, which ends the thread.
  thread_.join();
  close(listener_);
}

std::string FileServer::url(const std::string& name) const {
  return fmt::format("http://127.0.0.1:{}/{}", port_, name);
}

void FileServer::answer(int connection) {
  std::string request;
  for (char byte = 0; !request.ends_with("\r\n\r\n") && read(connection, &byte, 1) == 1;)
    request += byte;
  ++requests_;
  const std::string response = request.starts_with(fmt::format("GET /{} ", name_))
                                   ? "HTTP/1.0 200 OK\r\n\r\n" + bytes_
                                   : "HTTP/1.0 404 Not Found\r\n\r\n";
  send(connection, response.data(), response.size(), MSG_NOSIGNAL);
}

}  // namespace deepwell::testing
