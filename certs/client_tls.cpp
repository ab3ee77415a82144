#include "certs/client_tls.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <utility>

#include "certs/pem.h"
#include "certs/session_cache.h"

namespace rouse::certs {
namespace {

ContextPtr new_client_context() {
  ContextPtr context = new_context();
  SessionCache::enable_for(context.get());
  return context;
}

}  // namespace

Trust::Trust(const std::optional<std::filesystem::path>& ca)
    : Trust(ca ? read_certificates(*ca) : std::vector<X509Ptr>()) {
  if (!ca) {
    require(SSL_CTX_set_default_verify_paths(context_.get()) == 1);
  }
}

Trust::Trust(const std::vector<X509Ptr>& authorities) : context_(new_client_context()) {
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM* rules = SSL_CTX_get0_param(context_.get());
  X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (!authorities.empty()) {
    // So that one may also be an intermediate authority, or the backend's own certificate.
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
  }
  for (const X509Ptr& authority : authorities) {
    require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), authority.get()) == 1);
  }
}

Trust::Trust(Anyone /*tag*/) : context_(new_client_context()) {
  accept_any_certificate(context_.get());
}

void Trust::renew(Trust& newer) {
  const std::scoped_lock lock(mutex_);
  context_.swap(newer.context_);
  ++edition_;
}

SslPtr Trust::new_session() const {
  const std::scoped_lock lock(mutex_);
  return SslPtr(SSL_new(context_.get()));
}

ClientTls::ClientTls(std::shared_ptr<const Trust> trust, std::optional<std::string> server_name,
                     std::shared_ptr<const SubjectNames> names, WallClock clock)
    : trust_(std::move(trust)),
      server_name_(std::move(server_name)),
      names_(std::move(names)),
      sessions_(std::make_shared<SessionCache>(std::move(clock))) {}

SslPtr ClientTls::new_session(const Ip& backend, std::optional<config::Protocol> protocol) const {
  const SessionCache::Scope scope{.backend = backend, .trust_edition = trust_->edition()};
  SslPtr session = trust_->new_session();
  if (!session || !name_server(session.get(), server_name_ ? *server_name_ : backend.text()) ||
      !sessions_->attach(session.get(), scope)) {
    return nullptr;
  }
  SSL_set_connect_state(session.get());

  const std::string_view offer = protocol == config::Protocol::http2 ? "\x02h2" : "\x08http/1.1";
  if (protocol && SSL_set_alpn_protos(session.get(), reinterpret_cast<const uint8_t*>(offer.data()),
                                      static_cast<unsigned>(offer.size())) != 0) {
    return nullptr;
  }
  return session;
}

bool ClientTls::name_server(SSL* session, const std::string& name) const {
  const bool is_address = Ip::parse(name).has_value();  // SNI may not be one.
  if (!is_address && SSL_set_tlsext_host_name(session, name.c_str()) != 1) {
    return false;
  }
  if (names_) {
    return insist_on_names(session, names_);
  }
  X509_VERIFY_PARAM* rules = SSL_get0_param(session);
  return (is_address ? X509_VERIFY_PARAM_set1_ip_asc(rules, name.c_str())
                     : X509_VERIFY_PARAM_set1_host(rules, name.data(), name.size())) == 1;
}

}  // namespace rouse::certs
