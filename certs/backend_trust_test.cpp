#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "certs/file_identities.h"
#include "certs/keyring.h"
#include "certs/testing.h"
#include "config/model/service.h"

namespace rouse::certs {
namespace {

class BackendTrust : public testing::Test {
 protected:
  static config::BackendTls by_secret(const std::string& ca_crt) {
    return {.ca_secret = {.secret = "ca", .text = SharedText(ca_crt)}};
  }

  [[nodiscard]] std::string outcome(const config::BackendTls& tls,
                                    const std::string& name = "a.test") const {
    return Handshake(backend_, keyring_.client(tls, name)->new_session(Ip::loopback_v4(),
                                                                       config::Protocol::http1))
        .outcome();
  }

  TestAuthority authority_;
  ServerTls backend_{std::make_unique<FileIdentities>(std::vector{std::make_shared<const Identity>(
      Identity::load(authority_.write(terms_for("backend", {"a.test"}))))})};
  Keyring keyring_;
};

TEST_F(BackendTrust, EachSecretVouchesOnlyForItsOwn) {
  const config::BackendTls right = by_secret(to_pem(authority_.root.chain[0].get()));
  const config::BackendTls other = by_secret(to_pem(TestAuthority().root.chain[0].get()));
  for (const config::BackendTls& prepared : {right, other}) {
    keyring_.prepare_secrets_of(
        {std::make_shared<const config::Service>(config::Service{.tls = prepared})});
    EXPECT_EQ(outcome(right), "backend");
    EXPECT_EQ(outcome(right, "b.test"), "hostname mismatch");
    EXPECT_EQ(outcome(other), "unable to get local issuer certificate");
  }
}

TEST_F(BackendTrust, AnyOfSeveralAuthoritiesMayVouch) {
  config::BackendTls tls = by_secret(to_pem(TestAuthority().root.chain[0].get()));
  keyring_.prepare_secrets_of(
      {std::make_shared<const config::Service>(config::Service{.tls = tls})});
  tls.more_authorities = {SharedText(to_pem(authority_.root.chain[0].get()))};
  EXPECT_EQ(outcome(tls), "backend");
}

TEST_F(BackendTrust, SubjectNamesTakeThePlaceOfTheServerName) {
  config::BackendTls tls = by_secret(to_pem(authority_.root.chain[0].get()));
  for (const char* host : {"a.test", "*.test"}) {
    tls.dns_names = {"c.test", host};
    EXPECT_EQ(outcome(tls, "b.test"), "backend");
  }
  for (const char* host : {"c.test", "*.a.test", "backend"}) {
    tls.dns_names = {host};
    EXPECT_EQ(outcome(tls, "a.test"), "hostname mismatch");
  }
  tls = by_secret("");
  tls.dns_names = {"a.test"};
  EXPECT_EQ(outcome(tls), "unable to get local issuer certificate");
}

TEST_F(BackendTrust, AUriMustMatchWholeEvenInACertificateThatIsItsOwnAuthority) {
  Identity identity = issue(terms_for("pod", {"a.test"}), new_key(), &authority_.root);
  X509* own = identity.chain.front().get();
  X509_EXTENSION_free(X509_delete_ext(own, X509_get_ext_by_NID(own, NID_subject_alt_name, -1)));
  X509_EXTENSION* uri =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "URI:spiffe://a/b");
  X509_add_ext(own, uri, -1);
  X509_EXTENSION_free(uri);
  ASSERT_GT(X509_sign(own, authority_.root.key.get(), EVP_sha256()), 0);
  config::BackendTls tls = by_secret(to_pem(own));
  const ServerTls pod(std::make_unique<FileIdentities>(
      std::vector{std::make_shared<const Identity>(std::move(identity))}));

  for (const std::string wanted : {"spiffe://a/b", "spiffe://a/", "spiffe://a/b/c"}) {
    tls.uris = {wanted};
    SslPtr client = keyring_.client(tls, "sni.test")->new_session({}, std::nullopt);
    const Handshake handshake(pod, std::move(client));
    EXPECT_EQ(handshake.outcome(), wanted == "spiffe://a/b" ? "pod" : "hostname mismatch");
    EXPECT_STREQ(SSL_get_servername(handshake.server.get(), TLSEXT_NAMETYPE_host_name), "sni.test");
    EXPECT_EQ(handshake.protocol(), "");
  }
}

TEST_F(BackendTrust, AMissingOrInvalidSecretVouchesForNobody) {
  for (const char* text : {"", "-----BEGIN CERTIFICATE-----\nx\n-----END CERTIFICATE-----\n"}) {
    EXPECT_EQ(outcome(by_secret(text)), "unable to get local issuer certificate");
  }
}

TEST_F(BackendTrust, WithoutVerificationAnyCertificateWillDoForThatServiceAlone) {
  EXPECT_EQ(outcome({.verify = false}, "b.test"), "backend");
  EXPECT_EQ(outcome(by_secret("")), "unable to get local issuer certificate");
}

}  // namespace
}  // namespace rouse::certs
