#include "deepwell/server/http.h"

#include <openssl/evp.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

#include "deepwell/base/error.h"

namespace deepwell::server {
namespace {

namespace http = boost::beast::http;

std::string token_in(std::string_view authorization) {
  constexpr std::string_view kBearer = "Bearer ";
  constexpr std::string_view kBasic = "Basic ";
  if (authorization.starts_with(kBearer)) return std::string(authorization.substr(kBearer.size()));
  if (!authorization.starts_with(kBasic)) return "";
  const std::string_view encoded = authorization.substr(kBasic.size());
  std::string pair(encoded.size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(pair.data()),
                  reinterpret_cast<const unsigned char*>(encoded.data()),
                  static_cast<int>(encoded.size()));
  pair.erase(pair.find_last_not_of('\0') + 1);
  return pair.substr(pair.find(':') + 1);
}

bool names_loopback(std::string_view host) {
  const bool has_port = host.find(':') != std::string_view::npos && !host.ends_with(']');
  try {
    return Address::parse(has_port ? std::string(host) : std::string(host) + ":80").is_loopback();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Request examine_request(std::string_view text, const Credentials& credentials) {
  http::request_parser<http::empty_body> parser;
  boost::system::error_code error;
  parser.put(boost::asio::buffer(text), error);
  if (error || !parser.is_header_done()) return {400};
  const auto& request = parser.get();
  if (!credentials.admits(token_in(request[http::field::authorization]))) return {401};
  if (credentials.token.empty() && !names_loopback(request[http::field::host])) return {403};
  if (request.method() != http::verb::get) return {405};
  const std::string_view target = request.target();
  const std::string path(target.substr(0, target.find('?')));
  return {200, path.ends_with('/') ? path + "index.html" : path};
}

std::string_view content_type_of(std::string_view path) {
  for (const auto& [suffix, type] : {std::pair(".html", "text/html; charset=utf-8"),
                                     {".css", "text/css"},
                                     {".js", "text/javascript"},
                                     {".json", "application/json"},
                                     {".svg", "image/svg+xml"},
                                     {".wasm", "application/wasm"}}) {
    if (path.ends_with(suffix)) return type;
  }
  return "application/octet-stream";
}

std::string response_header(int status, std::string_view content_type, std::size_t length) {
  http::response<http::empty_body> response;
  response.result(status);
  response.keep_alive(false);
  response.content_length(length);
  response.set(http::field::content_type, content_type);
  response.set(http::field::cache_control, "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  response.set("Content-Security-Policy",
               "default-src 'self'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; "
               "style-src 'self' 'unsafe-inline'; img-src 'self' data:");
  // Only under these may a page use threads.
  response.set("Cross-Origin-Opener-Policy", "same-origin");
  response.set("Cross-Origin-Embedder-Policy", "require-corp");
  if (status == 401) response.set(http::field::www_authenticate, R"(Basic realm="Deepwell")");
  if (status == 405) response.set(http::field::allow, "GET");
  std::ostringstream text;
  text << response.base();
  return text.str();
}

}  // namespace deepwell::server
