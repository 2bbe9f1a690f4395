#include "deepwell/server/credentials.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <system_error>

#include "deepwell/base/error.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/base/host.h"
#include "deepwell/base/random.h"
#include "deepwell/base/text.h"

namespace deepwell::server {
namespace {

/// The first line of the file is an HTTP header, which curl can take from there.
constexpr std::string_view kTokenLine = "Authorization: Bearer ";
constexpr long kDay = 24L * 60 * 60;  // s

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Error("OpenSSL failed: {}", reason == nullptr ? "it gives no reason" : reason);
}

std::string hexadecimal(std::span<const unsigned char> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string pem(FunctionRef<int(BIO*)> write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_vfree);
  require(memory && write(memory.get()) == 1);
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

bool is_numeric(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

Owned<X509> self_signed(EVP_PKEY* key, const std::string& host) {
  Owned<X509> certificate(X509_new(), X509_free);
  require(certificate != nullptr);
  X509* raw = certificate.get();
  const std::string names = fmt::format("DNS:localhost,IP:127.0.0.1,DNS:{},{}:{}", host_name(),
                                        is_numeric(host) ? "IP" : "DNS", host);
  const Owned<X509_EXTENSION> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str()),
      X509_EXTENSION_free);
  const auto* title = reinterpret_cast<const unsigned char*>("Deepwell parameter server");
  require(extension && X509_add_ext(raw, extension.get(), -1) == 1 &&
          X509_set_version(raw, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(raw), fresh_seed()) == 1 &&
          X509_gmtime_adj(X509_getm_notBefore(raw), -kDay) != nullptr &&  // Clocks differ.
          X509_gmtime_adj(X509_getm_notAfter(raw), 3650 * kDay) != nullptr &&
          X509_NAME_add_entry_by_txt(X509_get_subject_name(raw), "CN", MBSTRING_ASC, title, -1, -1,
                                     0) == 1 &&
          X509_set_issuer_name(raw, X509_get_subject_name(raw)) == 1 &&
          X509_set_pubkey(raw, key) == 1 && X509_sign(raw, key, EVP_sha256()) > 0);
  return certificate;
}

/// The file is private from the moment that it exists, and appears whole.
void write_secret(const Path& path, std::string_view text) {
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkostemp(temporary.data(), O_CLOEXEC);
  const bool written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text) &&
                       fsync(file) == 0 && rename(temporary.c_str(), path.c_str()) == 0;
  const int cause = errno;
  if (file >= 0) close(file);
  if (written) return;
  if (file >= 0) unlink(temporary.c_str());
  throw Error("cannot write {}: {}", path.string(), std::generic_category().message(cause));
}

std::string read_secret(const Path& path) {
  using std::filesystem::perms;
  std::string text = read_file(path, 1 << 16);
  if ((std::filesystem::status(path).permissions() & (perms::group_all | perms::others_all)) !=
      perms::none) {
    throw Error("{0} is a secret, but others have access to it; run chmod 600 {0}", path.string());
  }
  return text;
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto port = to_number<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || host.empty() || !port)
    throw Error("'{}' is not HOST:PORT", text);
  return {std::string(host), *port};
}

bool Address::is_loopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric(host));
}

std::string format_as(const Address& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? "[" + address.host + "]" : address.host, address.port);
}

Credentials Credentials::with_token_alone() {
  std::array<unsigned char, 32> bytes{};
  require(RAND_bytes(bytes.data(), bytes.size()) == 1);
  return {hexadecimal(bytes)};
}

Credentials Credentials::create(const std::string& host) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  require(key != nullptr);
  Credentials made = with_token_alone();
  made.certificate =
      pem([&](BIO* out) { return PEM_write_bio_X509(out, self_signed(key.get(), host).get()); });
  made.key = pem([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  return made;
}

Credentials Credentials::of_server(const Path& file, const std::string& host) {
  const Path key_file = file.string() + ".key";
  if (!std::filesystem::exists(file)) {
    const Credentials made = create(host);
    write_secret(key_file, made.key);
    write_secret(file, fmt::format("{}{}\n{}", kTokenLine, made.token, made.certificate));
  }
  Credentials credentials = of_worker(file);
  credentials.key = read_secret(key_file);
  return credentials;
}

Credentials Credentials::of_worker(const Path& file) {
  constexpr std::size_t kShortestToken = 32;
  const std::string text = read_secret(file);
  const std::size_t end = text.find("\n-----BEGIN CERTIFICATE-----");
  if (!text.starts_with(kTokenLine) || end == std::string::npos ||
      end < kTokenLine.size() + kShortestToken) {
    throw Error("{} does not hold a server's credentials", file.string());
  }
  return {text.substr(kTokenLine.size(), end - kTokenLine.size()), text.substr(end + 1)};
}

bool Credentials::admits(std::string_view offered) const {
  return token.empty() || (offered.size() == token.size() &&
                           CRYPTO_memcmp(offered.data(), token.data(), token.size()) == 0);
}

std::string digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  require(EVP_Digest(text.data(), text.size(), bytes.data(), nullptr, EVP_sha256(), nullptr) == 1);
  return hexadecimal(bytes);
}

}  // namespace deepwell::server
