#include "certs/server_tls.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <span>
#include <string>
#include <utility>

#include "base/log/log.h"
#include "base/text/text.h"
#include "certs/acme/challenges.h"
#include "certs/client_certificate.h"

namespace rouse::certs {
namespace {

std::string canonical_server_name(std::string_view sent) {
  return to_lower(sent.substr(0, sent.size() - (sent.ends_with('.') ? 1 : 0)));
}

// Two lengths and a type come first. OpenSSL goes on to refuse all but a list of one name.
std::string_view name_in_extension(std::span<const uint8_t> extension) {
  const auto name = extension.subspan(std::min<size_t>(extension.size(), 5));
  return {reinterpret_cast<const char*>(name.data()), name.size()};
}

// Where a session notes that it answers a challenge.
int challenge_slot() {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

// A CA offers this protocol and no other (RFC 8737, 3).
bool asks_for_challenge(SSL* session) {
  const uint8_t* list = nullptr;
  size_t size = 0;
  SSL_client_hello_get0_ext(session, TLSEXT_TYPE_application_layer_protocol_negotiation, &list,
                            &size);
  return acme::Challenges::is_tls_offer({reinterpret_cast<const char*>(list), size});
}

// It asks for no certificate, and neither resumes a session nor leaves one to be resumed.
bool answer_challenge(SSL* session, const Identity& identity) {
  SSL_certs_clear(session);
  SSL_set_cert_cb(session, nullptr, nullptr);
  SSL_set_options(session, SSL_OP_NO_TICKET);
  return SSL_set_num_tickets(session, 0) == 1 &&
         SSL_set_ex_data(session, challenge_slot(), session) == 1 && identity.offer_to(session);
}

// A ticket is good only for the name that it was made for (RFC 6066, section 3).
bool bind_to_server_name(SSL* session, std::span<const uint8_t> extension) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  return SHA256(extension.data(), extension.size(), digest.data()) != nullptr &&
         SSL_set_session_id_context(session, digest.data(), digest.size()) == 1;
}

bool ask_as_demanded(SSL* session, std::span<const uint8_t> extension, const ServerPolicy& policy) {
  const auto* demand = static_cast<const CertificateDemand*>(SSL_get_app_data(session));
  std::vector<const ClientAuthority*> authorities;
  if (demand != nullptr) {
    authorities = demand->authorities_for(name_in_extension(extension));
  }
  if (policy.clients) {
    authorities.push_back(policy.clients.get());
  }
  return authorities.empty() || ask_for_certificate(session, authorities);
}

// No other callback comes before a session is resumed.
int take_client_hello(SSL* session, int* /*alert*/, void* owner) {
  const auto& server = *static_cast<const ServerTls*>(owner);
  const uint8_t* server_name = nullptr;
  size_t size = 0;
  SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &server_name, &size);
  const std::span extension(server_name, size);
  if (asks_for_challenge(session)) {
    if (const auto identity = server.identities().challenge_for(
            canonical_server_name(name_in_extension(extension)))) {
      return answer_challenge(session, *identity) ? SSL_CLIENT_HELLO_SUCCESS
                                                  : SSL_CLIENT_HELLO_ERROR;
    }
  }
  return bind_to_server_name(session, extension) &&
                 ask_as_demanded(session, extension, server.policy())
             ? SSL_CLIENT_HELLO_SUCCESS
             : SSL_CLIENT_HELLO_ERROR;
}

// Only a name that was acknowledged is still known to a resumed session.
int acknowledge_server_name(SSL* /*session*/, int* /*alert*/, void* /*unused*/) {
  return SSL_TLSEXT_ERR_OK;
}

int choose_identity(SSL* session, void* source) {
  SSL_certs_clear(session);  // After a HelloRetryRequest this is the second call.
  try {
    const char* sent = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    const std::string name = canonical_server_name(sent != nullptr ? sent : "");
    return static_cast<IdentitySource*>(source)->offer_to(session, name) ? 1 : 0;
  } catch (const std::exception& error) {
    Log().error("cannot issue a certificate: {}", error.what());
    return 0;
  }
}

// Without a match the handshake goes on with no protocol named, which is taken for HTTP/1.
int choose_protocol(SSL* session, const uint8_t** chosen, uint8_t* chosen_size,
                    const uint8_t* offered, unsigned offered_size, void* /*unused*/) {
  const std::string_view own =
      answers_challenge(session) ? acme::Challenges::tls_protocols : "\x02h2\x08http/1.1";
  uint8_t* match = nullptr;
  if (SSL_select_next_proto(&match, chosen_size, reinterpret_cast<const uint8_t*>(own.data()),
                            static_cast<unsigned>(own.size()), offered,
                            offered_size) != OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = match;
  return SSL_TLSEXT_ERR_OK;
}

int key_ticket(SSL* session, uint8_t* name, uint8_t* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
               int sealing) {
  enum Outcome : int8_t { failed = -1, no_key = 0, keyed = 1, keyed_and_renew = 2 };
  auto& keys = *static_cast<TicketKeys*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(session)));
  const std::span<uint8_t, TicketKeys::name_size> key_name(name, TicketKeys::name_size);
  const auto key = sealing == 1 ? keys.for_sealing() : keys.for_opening(key_name);
  if (!key) {
    return sealing == 1 ? failed : no_key;
  }
  if (sealing == 1) {
    std::ranges::copy(key->name, key_name.begin());
    if (RAND_bytes(iv, EVP_MAX_IV_LENGTH) != 1) {
      return failed;
    }
  }
  std::string digest = "SHA256";
  const std::array settings{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  if (EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, key->cipher.data(), iv, sealing) != 1 ||
      EVP_MAC_init(mac, key->mac.data(), key->mac.size(), settings.data()) != 1) {
    return failed;
  }
  // A TLS 1.3 client uses a ticket once.
  return sealing == 0 && SSL_version(session) == TLS1_3_VERSION ? keyed_and_renew : keyed;
}

}  // namespace

ServerTls::ServerTls(std::unique_ptr<IdentitySource> identities,
                     std::shared_ptr<TicketKeys> ticket_keys, ServerPolicy policy)
    : identities_(std::move(identities)),
      ticket_keys_(std::move(ticket_keys)),
      policy_(std::move(policy)) {
  SSL_CTX* context = context_.get();
  // A client that puts ChaCha20 first has no AES instructions.
  SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_client_hello_cb(context, take_client_hello, this);
  if (policy_.requires_certificate) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    require(SSL_CTX_set1_verify_cert_store(context, policy_.clients->store()) == 1);
  } else {
    accept_any_certificate(context);  // Each request has it checked for its own route.
  }
  SSL_CTX_set_tlsext_servername_callback(context, acknowledge_server_name);
  SSL_CTX_set_cert_cb(context, choose_identity, identities_.get());
  if (policy_.speaks_http) {
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  }
  SSL_CTX_set_timeout(context, TicketKeys::period.count());
  require(SSL_CTX_set_app_data(context, ticket_keys_.get()) == 1 &&
          SSL_CTX_set_tlsext_ticket_key_evp_cb(context, key_ticket) == 1 &&
          SSL_CTX_set_num_tickets(context, 1) == 1);
}

bool ServerTls::awaits_certificate(std::string_view server_name) const {
  return identities_->awaits(canonical_server_name(server_name));
}

SslPtr ServerTls::new_session(CertificateDemand* demand) const {
  SslPtr session(SSL_new(context_.get()));
  if (!session || (demand != nullptr && SSL_set_app_data(session.get(), demand) != 1)) {
    return nullptr;
  }
  SSL_set_accept_state(session.get());
  return session;
}

bool answers_challenge(const SSL* session) {
  return SSL_get_ex_data(session, challenge_slot()) != nullptr;
}

}  // namespace rouse::certs
