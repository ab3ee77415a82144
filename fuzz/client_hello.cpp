#include "proxy/tls/client_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <optional>
#include <string>

#include "certs/ssl.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

// The name that a backend with OpenSSL would act on. Unset if it would refuse the hello first.
std::optional<std::string> name_to_openssl(std::string_view bytes) {
  static const certs::ContextPtr context(SSL_CTX_new(TLS_server_method()));
  int (*const on_name)(SSL*, int*, void*) = [](SSL* session, int* /*alert*/, void* result) {
    const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    *static_cast<std::optional<std::string>*>(result) = name == nullptr ? "" : name;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  };
  std::optional<std::string> name;
  SSL_CTX_set_tlsext_servername_callback(context.get(), on_name);
  SSL_CTX_set_tlsext_servername_arg(context.get(), &name);
  const certs::SslPtr session(SSL_new(context.get()));
  SSL_set_bio(session.get(), BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())),
              BIO_new(BIO_s_null()));
  SSL_accept(session.get());
  ERR_clear_error();
  return name;
}

}  // namespace

void client_hello(std::string_view input) {
  proxy::ClientHelloReader at_once;
  const std::optional<std::string_view> whole = at_once.server_name(input);

  proxy::ClientHelloReader in_pieces;
  std::optional<std::string_view> name;
  size_t arrived = 0;
  for (const std::string_view piece : pieces_of(input)) {
    arrived += piece.size();
    name = name ? name : in_pieces.server_name(input.substr(0, arrived));
  }
  require(name == whole, "the name does not depend on how the bytes arrive");

  if (input.starts_with(proxy::tls_handshake_record)) {
    const std::optional<std::string> theirs = name_to_openssl(input);
    require(!theirs || whole == theirs, "rouse routes by the name that the backend will see",
            theirs.value_or(""));
  }
}

}  // namespace rouse::fuzz
