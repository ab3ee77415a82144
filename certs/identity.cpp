#include "certs/identity.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/text/text.h"

namespace rouse::certs {
namespace {

std::string lower_text(const ASN1_STRING* text) {
  return to_lower({reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
                   static_cast<size_t>(ASN1_STRING_length(text))});
}

}  // namespace

Identity Identity::load(const config::Certificate& files) {
  const Pem certificates = Pem::read(files.cert);
  return parse(certificates, Pem::read(files.key));
}

Identity Identity::parse(const Pem& certificates, const Pem& key) {
  Identity identity{.chain = parse_certificates(certificates)};
  identity.key = parse_key(key);

  const auto owner = std::ranges::find_if(identity.chain, [&identity](const X509Ptr& certificate) {
    return X509_check_private_key(certificate.get(), identity.key.get()) == 1;
  });
  ERR_clear_error();
  if (owner == identity.chain.end()) {
    throw std::runtime_error(
        fmt::format("{}: is not the key of {}", key.origin, certificates.origin));
  }
  if (owner != identity.chain.begin()) {
    throw std::runtime_error(fmt::format("{}: the certificate for {} must come before its chain",
                                         certificates.origin, key.origin));
  }
  constexpr std::array key_types{EVP_PKEY_RSA, EVP_PKEY_RSA_PSS, EVP_PKEY_EC, EVP_PKEY_ED25519,
                                 EVP_PKEY_ED448};
  if (std::ranges::count(key_types, EVP_PKEY_get_base_id(identity.key.get())) == 0) {
    throw std::runtime_error(key.origin + ": is not an RSA, ECDSA or EdDSA key");
  }
  static const ContextPtr context = new_context();
  const SslPtr trial(SSL_new(context.get()));
  require(trial != nullptr);
  if (!identity.offer_to(trial.get())) {
    throw std::runtime_error(
        fmt::format("{}: is too weak for TLS ({})", certificates.origin, last_ssl_error()));
  }
  return identity;
}

std::vector<std::string> Identity::names() const {
  const X509* own = chain.front().get();
  std::vector<std::string> names;
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> alternatives(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(own, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(alternatives.get()); ++i) {
    int type = 0;
    const void* name = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(alternatives.get(), i), &type);
    if (type == GEN_DNS) {
      names.push_back(lower_text(static_cast<const ASN1_STRING*>(name)));
    }
  }
  const X509_NAME* subject = X509_get_subject_name(own);
  if (const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
      names.empty() && common >= 0) {
    names.push_back(lower_text(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common))));
  }
  return names;
}

bool Identity::offer_to(SSL* session) const {
  constexpr int keep_earlier = 0;
  return SSL_use_cert_and_key(session, chain.front().get(), key.get(), nullptr, keep_earlier) ==
             1 &&
         std::all_of(chain.begin() + 1, chain.end(), [session](const X509Ptr& issuer) {
           return SSL_add1_chain_cert(session, issuer.get()) == 1;
         });
}

std::string wildcard_for(std::string_view name) {
  const size_t dot = name.find('.');
  return dot == 0 || dot == std::string_view::npos ? "" : fmt::format("*{}", name.substr(dot));
}

}  // namespace rouse::certs
