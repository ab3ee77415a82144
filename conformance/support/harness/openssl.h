#pragma once

#include <openssl/bio.h>
#include <openssl/err.h>

#include <memory>
#include <stdexcept>
#include <string>

// For the harness's own calls of OpenSSL.
namespace rouse::conformance {

inline void check_openssl(bool succeeded) {
  if (!succeeded) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    throw std::runtime_error(std::string("OpenSSL: ") + (reason != nullptr ? reason : "failed"));
  }
}

template <typename Object, typename Free>
std::unique_ptr<Object, Free> owned(Object* object, Free free) {
  check_openssl(object != nullptr);
  return {object, free};
}

// Empties a memory BIO.
inline std::string take_all(BIO* memory) {
  std::string bytes(BIO_ctrl_pending(memory), '\0');
  BIO_read(memory, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace rouse::conformance
