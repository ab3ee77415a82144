#include "certs/issue.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <utility>

#include "base/net/address.h"

namespace rouse::certs {
namespace {

void set_random_serial(X509* certificate) {
  std::array<uint8_t, 16> serial{};
  require(RAND_bytes(serial.data(), serial.size()) == 1);
  serial.front() = 1;  // Positive, and without a leading zero.
  require(ASN1_STRING_set(X509_get_serialNumber(certificate), serial.data(), serial.size()) == 1);
}

void set_date(ASN1_TIME* field, WallTime time) {
  require(ASN1_TIME_set(field, std::chrono::system_clock::to_time_t(time)) != nullptr);
}

void add_extension(X509* certificate, X509* issuer, int kind, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, value), X509_EXTENSION_free);
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

// Not through add_extension(), in whose text a host could pass for syntax.
void add_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(GENERAL_NAMES_new(),
                                                                            GENERAL_NAMES_free);
  for (const std::string& host : hosts) {
    GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr,
                                          Ip::parse(host) ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    require(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0);
  }
  require(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) == 1);
}

}  // namespace

KeyPtr new_key() {
  KeyPtr key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  require(key != nullptr);
  return key;
}

Identity issue(const Terms& terms, std::shared_ptr<EVP_PKEY> key, const Identity* issuer) {
  Identity identity{.key = std::move(key)};
  X509* own = identity.chain.emplace_back(X509_new()).get();
  require(own != nullptr);
  const Identity& signer = issuer != nullptr ? *issuer : identity;
  X509* above = signer.chain.front().get();

  const auto* name = reinterpret_cast<const uint8_t*>(terms.common_name.c_str());
  require(X509_set_version(own, X509_VERSION_3) == 1 &&
          X509_set_pubkey(own, identity.key.get()) == 1 &&
          X509_NAME_add_entry_by_NID(X509_get_subject_name(own), NID_commonName, MBSTRING_ASC, name,
                                     -1, -1, 0) == 1 &&
          X509_set_issuer_name(own, X509_get_subject_name(above)) == 1);
  set_random_serial(own);
  set_date(X509_getm_notBefore(own), terms.from);
  set_date(X509_getm_notAfter(own), terms.until);
  add_extension(own, above, NID_subject_key_identifier, "hash");
  if (issuer != nullptr) {
    add_extension(own, above, NID_authority_key_identifier, "keyid,issuer");
  }
  if (terms.hosts.empty()) {
    add_extension(own, above, NID_basic_constraints, "critical,CA:TRUE");
    add_extension(own, above, NID_key_usage, "critical,keyCertSign,cRLSign");
  } else {
    add_extension(own, above, NID_basic_constraints, "critical,CA:FALSE");
    add_extension(own, above, NID_key_usage, "critical,digitalSignature");
    add_hosts(own, terms.hosts);
  }
  // On an authority, it keeps what that signs from being trusted for code or mail.
  add_extension(own, above, NID_ext_key_usage, "serverAuth");
  require(X509_sign(own, signer.key.get(), EVP_sha256()) > 0);
  return identity;
}

}  // namespace rouse::certs
