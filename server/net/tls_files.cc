#include "server/net/tls_files.h"

#include <openssl/pem.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Reads `path` into `text`, and returns the first object in it.
template <typename T>
absl::StatusOr<Owned<T>> ReadPem(const std::string& path, absl::string_view what, std::string& text,
                                 T* (*parse)(BIO*, T**, pem_password_cb*, void*),
                                 void (*free)(T*)) {
  MLIRD_ASSIGN_OR_RETURN(text, ReadFile(path));
  const Owned<BIO> source(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
  char no_password[] = "";  // Otherwise OpenSSL asks at the terminal.
  Owned<T> object(parse(source.get(), nullptr, nullptr, no_password), free);
  if (object == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("'", path, "' holds no ", what, " in PEM form"));
  }
  return object;
}

absl::StatusOr<Owned<X509>> ReadCertificate(const std::string& path, std::string& text) {
  return ReadPem(path, "certificate", text, PEM_read_bio_X509, X509_free);
}

}  // namespace

absl::StatusOr<TlsFiles> ReadTlsFiles(const Settings& settings) {
  TlsFiles files;
  MLIRD_ASSIGN_OR_RETURN(const Owned<X509> certificate,
                         ReadCertificate(settings.tls_certificate, files.certificate));
  MLIRD_ASSIGN_OR_RETURN(const Owned<EVP_PKEY> key,
                         ReadPem(settings.tls_key, "unencrypted private key", files.key,
                                 PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError(absl::StrCat("the key in '", settings.tls_key,
                                                   "' is not that of the certificate in '",
                                                   settings.tls_certificate, "'"));
  }
  if (!settings.tls_client_ca.empty()) {
    MLIRD_RETURN_IF_ERROR(ReadCertificate(settings.tls_client_ca, files.client_ca).status());
  }
  return files;
}

}  // namespace mlird
