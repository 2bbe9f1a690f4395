#pragma once

#include "deepwell/server/credentials.h"

// As much of HTTP as a read-only page needs: one request on each connection.

namespace deepwell::server {

constexpr std::size_t kMaxRequestBytes = 8 << 10;

struct Request {
  /// 200, or the status of its refusal.
  int status;
  /// That of a folder ends in index.html.
  std::string path;
};

/// `text` holds the request's whole header. The token is taken as a bearer's, or as the password of
/// any user. A server that has none answers only to the names of loopback, so that no web page can
/// read it through a name of its own.
Request examine_request(std::string_view text, const Credentials& credentials);

std::string_view content_type_of(std::string_view path);

std::string response_header(int status, std::string_view content_type, std::size_t length);

}  // namespace deepwell::server
