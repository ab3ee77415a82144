#include "certs/client_certificate.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <chrono>

#include "certs/expiry.h"

namespace rouse::certs {
namespace {

constexpr size_t most_verdicts = 8;
constexpr unsigned most_intermediates = 8;
// The names help a client to choose among its certificates. Without any, it may show any.
constexpr int most_bytes_of_names = 16 << 10;

struct FreeCertificateList {
  void operator()(STACK_OF(X509) * list) const { sk_X509_free(list); }
};

X509Ptr share_certificate(X509* certificate) {
  X509_up_ref(certificate);
  return X509Ptr(certificate);
}

std::string distinguished_name(const X509_NAME* name) {
  const BioPtr stream(BIO_new(BIO_s_mem()));
  if (!stream || X509_NAME_print_ex(stream.get(), name, 0, XN_FLAG_RFC2253) <= 0) {
    return "";
  }
  std::string text(BIO_ctrl_pending(stream.get()), '\0');
  BIO_read(stream.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string certificate_in_base64(const X509* certificate) {
  unsigned char* der = nullptr;
  const int size = std::max(i2d_X509(certificate, &der), 0);
  std::string text(((static_cast<size_t>(size) + 2) / 3 * 4) + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), der, size);
  OPENSSL_free(der);
  text.pop_back();
  return text;
}

}  // namespace

ClientAuthority::ClientAuthority(const Pem& pem, std::optional<unsigned> depth)
    : certificates_(parse_certificates(pem)), store_(X509_STORE_new()) {
  require(store_ != nullptr);
  X509_VERIFY_PARAM* rules = X509_STORE_get0_param(store_.get());
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);  // It may be an intermediate.
  X509_VERIFY_PARAM_set_purpose(rules, X509_PURPOSE_SSL_CLIENT);
  X509_VERIFY_PARAM_set_depth(
      rules, static_cast<int>(std::min(depth.value_or(most_intermediates), most_intermediates)));
  X509_VERIFY_PARAM_set_auth_level(rules, refuses_rsa_1024_and_sha1);
  for (const X509Ptr& certificate : certificates_) {
    require(X509_STORE_add_cert(store_.get(), certificate.get()) == 1);
  }
}

bool ask_for_certificate(SSL* session, std::span<const ClientAuthority* const> authorities) {
  SSL_set_verify(session, SSL_get_verify_mode(session) | SSL_VERIFY_PEER, nullptr);
  // A ticket would keep the client's certificate, but lose its chain.
  SSL_set_options(session, SSL_OP_NO_TICKET);
  SSL_set_num_tickets(session, 0);

  SSL_set_client_CA_list(session, nullptr);  // After a HelloRetryRequest this is the second call.
  int bytes = 0;
  for (const ClientAuthority* authority : authorities) {
    for (const X509Ptr& certificate : authority->certificates()) {
      bytes += i2d_X509_NAME(X509_get_subject_name(certificate.get()), nullptr);
      if (bytes > most_bytes_of_names) {
        SSL_set_client_CA_list(session, nullptr);
        return true;
      }
      if (SSL_add_client_CA(session, certificate.get()) != 1) {
        return false;
      }
    }
  }
  return true;
}

std::shared_ptr<ClientCertificate> ClientCertificate::of(const SSL* session) {
  return SSL_get_verify_mode(session) == SSL_VERIFY_NONE
             ? nullptr
             : std::make_shared<ClientCertificate>(session);
}

ClientCertificate::ClientCertificate(const SSL* session) {
  if (const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name)) {
    server_name_ = name;
  }
  if (X509* own = SSL_get0_peer_certificate(session)) {
    chain_.push_back(share_certificate(own));
    const STACK_OF(X509)* rest = SSL_get_peer_cert_chain(session);
    for (int i = 0; i < sk_X509_num(rest); ++i) {
      chain_.push_back(share_certificate(sk_X509_value(rest, i)));
    }
  }
}

std::optional<std::string_view> ClientCertificate::fault(
    const std::shared_ptr<const ClientAuthority>& authority, WallTime now) {
  if (chain_.empty()) {
    return "none was shown";
  }
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::erase_if(verdicts_, [seconds](const Verdict& old) { return seconds >= old.holds_until; });
  if (const auto known = std::ranges::find(verdicts_, authority, &Verdict::authority);
      known != verdicts_.end()) {
    return known->fault;
  }
  if (verdicts_.size() == most_verdicts) {
    verdicts_.erase(verdicts_.begin());
  }
  const Verdict& verdict = verdicts_.emplace_back(verify(authority, seconds));
  if (!verdict.fault && holder_.base64.empty()) {
    const X509* own = chain_.front().get();
    holder_ = {.subject = distinguished_name(X509_get_subject_name(own)),
               .issuer = distinguished_name(X509_get_issuer_name(own)),
               .base64 = certificate_in_base64(own)};
  }
  return verdict.fault;
}

ClientCertificate::Verdict ClientCertificate::verify(
    const std::shared_ptr<const ClientAuthority>& authority, std::time_t now) const {
  const std::unique_ptr<STACK_OF(X509), FreeCertificateList> shown(sk_X509_new_null());
  for (const X509Ptr& certificate : chain_) {
    sk_X509_push(shown.get(), certificate.get());
  }
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  Verdict verdict{.authority = authority, .fault = "it could not be checked"};
  if (check && X509_STORE_CTX_init(check.get(), authority->store(), chain_.front().get(),
                                   shown.get()) == 1) {
    X509_STORE_CTX_set_time(check.get(), 0, now);
    if (X509_verify_cert(check.get()) == 1) {
      verdict.fault.reset();
      verdict.holds_until = earliest_expiry(X509_STORE_CTX_get0_chain(check.get()));
    } else {
      verdict.fault = X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()));
      verdict.holds_until = now + 60;  // It may be one that is not valid yet.
    }
  }
  ERR_clear_error();
  return verdict;
}

}  // namespace rouse::certs
