#pragma once

#include <cstdint>
#include <string>

#include "deepwell/base/files.h"

// Where a server is, and what protects it.

namespace deepwell::server {

struct Address {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;

  /// HOST:PORT, with an IPv6 host in brackets.
  static Address parse(std::string_view text);
  /// By its spelling alone: no name but localhost is trusted to resolve to it.
  bool is_loopback() const;
};

std::string format_as(const Address& address);

/// Without a certificate there is no TLS, and without a token anybody is let in.
struct Credentials {
  std::string token;
  /// PEM. Workers trust this certificate and no other, and only the server has its key.
  std::string certificate, key;

  static Credentials with_token_alone();
  /// The certificate names this host and `host`, for the sake of browsers.
  static Credentials create(const std::string& host);

  /// Reads FILE and FILE.key, after making them, for their owner alone, if they are absent.
  static Credentials of_server(const Path& file, const std::string& host);
  /// Reads FILE. Both throw if others than its owner have access to it.
  static Credentials of_worker(const Path& file);

  /// Its time does not tell how much of the token was right.
  bool admits(std::string_view offered) const;
};

/// SHA-256, in hexadecimal.
std::string digest(std::string_view text);

}  // namespace deepwell::server
