#ifndef MLIRD_SERVER_CACHE_SHA256_H_
#define MLIRD_SERVER_CACHE_SHA256_H_

#include <openssl/evp.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/string_view.h"

namespace mlird {

// The digest of a sequence of values, which no other sequence shares. Not thread-safe.
class Sha256 {
 public:
  Sha256() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }

  void Add(uint64_t number) { EVP_DigestUpdate(context_.get(), &number, sizeof number); }
  void Add(absl::string_view bytes) {
    Add(bytes.size());
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  }

  // In hexadecimal.
  std::string Finish() {
    char digest[32];
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest), nullptr);
    return absl::BytesToHexString({digest, sizeof digest});
  }

 private:
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                         EVP_MD_CTX_free};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_SHA256_H_
