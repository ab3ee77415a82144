#include "certs/client_certificate.h"

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "certs/file_identities.h"
#include "certs/testing.h"

namespace rouse::certs {
namespace {

std::shared_ptr<const ClientAuthority> authority_of_clients(const Identity& ca,
                                                            std::optional<unsigned> depth = {}) {
  return std::make_shared<const ClientAuthority>(Pem{.text = to_pem(ca.chain.front().get())},
                                                 depth);
}

class ClientCertificates : public testing::Test, public CertificateDemand {
 protected:
  [[nodiscard]] std::vector<const ClientAuthority*> authorities_for(
      std::string_view server_name) const override {
    return server_name == guarded_ ? std::vector{authority_.get()}
                                   : std::vector<const ClientAuthority*>();
  }

  static SslPtr client_with(const Identity& identity, int version = TLS1_3_VERSION) {
    SslPtr client = any_client("a.test", version);
    require(identity.offer_to(client.get()));
    return client;
  }
  std::shared_ptr<ClientCertificate> shown_by(SslPtr client) {
    const Handshake handshake(server_, std::move(client), this);
    EXPECT_EQ(handshake.error, "");
    return ClientCertificate::of(handshake.server.get());
  }

  TestAuthority of_server_;
  ServerTls server_{std::make_unique<FileIdentities>(std::vector{std::make_shared<const Identity>(
      Identity::load(of_server_.write(terms_for("server", {"a.test"}))))})};
  Identity root_ = issue_for_any_purpose(terms_for("clients", {}), nullptr);
  Identity ann_ = issue_for_any_purpose(terms_for("ann,\r\nO=x", {"ann"}), &root_);
  std::shared_ptr<const ClientAuthority> authority_ = authority_of_clients(root_);
  std::string guarded_ = "a.test";
};

TEST_F(ClientCertificates, AreAskedForOnlyUnderTheNamesThatNeedThem) {
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    EXPECT_EQ(shown_by(any_client("b.test", version)), nullptr);
    EXPECT_EQ(shown_by(any_client("", version)), nullptr);
    EXPECT_EQ(shown_by(any_client("a.test", version))->fault(authority_, wall_time()),
              "none was shown");

    const Handshake handshake(server_, client_with(ann_, version), this);
    EXPECT_EQ(sk_X509_NAME_num(SSL_get_client_CA_list(handshake.client.get())), 1);
    const auto shown = ClientCertificate::of(handshake.server.get());
    EXPECT_EQ(shown->fault(authority_, wall_time()), std::nullopt);
    EXPECT_EQ(shown->holder().subject, R"(CN=ann\,\0D\0AO=x)");
    EXPECT_EQ(shown->holder().issuer, "CN=clients");
  }
}

TEST_F(ClientCertificates, AreJudgedForEachAuthorityAndUntilTheyExpire) {
  const auto shown = shown_by(client_with(ann_));
  const auto namesake =
      authority_of_clients(issue_for_any_purpose(terms_for("clients", {}), nullptr));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(shown->fault(authority_, wall_time()), std::nullopt);
    EXPECT_NE(shown->fault(namesake, wall_time()), std::nullopt);
  }
  EXPECT_EQ(shown->fault(authority_, wall_time() + 2h), "certificate has expired");
}

TEST_F(ClientCertificates, MustBeForClientsAndComeFromAnAuthority) {
  const Identity for_servers = issue(terms_for("server", {"s.test"}), new_key(), &root_);
  EXPECT_THAT(shown_by(client_with(for_servers))->fault(authority_, wall_time()).value_or(""),
              testing::HasSubstr("purpose"));

  Identity by_ann = issue_for_any_purpose(terms_for("boss", {"boss"}), &ann_);
  by_ann.chain.emplace_back(X509_dup(ann_.chain.front().get()));
  EXPECT_NE(shown_by(client_with(by_ann))->fault(authority_, wall_time()), std::nullopt);
}

TEST_F(ClientCertificates, MayBringTheirChain) {
  const Identity middle = issue_for_any_purpose(terms_for("middle", {}), &root_);
  Identity bob = issue_for_any_purpose(terms_for("bob", {"bob"}), &middle);
  EXPECT_NE(shown_by(client_with(bob))->fault(authority_, wall_time()), std::nullopt);
  EXPECT_EQ(shown_by(client_with(bob))->fault(authority_of_clients(middle), wall_time()),
            std::nullopt);
  bob.chain.emplace_back(X509_dup(middle.chain.front().get()));
  const auto shown = shown_by(client_with(bob));
  EXPECT_EQ(shown->fault(authority_, wall_time()), std::nullopt);
  EXPECT_EQ(shown->fault(authority_of_clients(root_, 1), wall_time()), std::nullopt);
  EXPECT_EQ(shown->fault(authority_of_clients(root_, 0), wall_time()),
            "certificate chain too long");
}

TEST_F(ClientCertificates, ATicketFromBeforeTheNameWasGuardedSkipsNoQuestion) {
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    for (const bool guard : {false, true}) {
      guarded_ = "none";
      const Handshake earlier(server_, any_client("a.test", version), this);
      guarded_ = guard ? "a.test" : "none";
      SslPtr client = client_with(ann_, version);
      SSL_set_session(client.get(), SSL_get_session(earlier.client.get()));
      const Handshake later(server_, std::move(client), this);
      EXPECT_EQ(SSL_session_reused(later.server.get()) == 1, !guard);
      EXPECT_EQ(SSL_get0_peer_certificate(later.server.get()) != nullptr, guard);
      EXPECT_EQ(SSL_SESSION_has_ticket(SSL_get_session(later.client.get())) == 1, !guard);
    }
  }
}

}  // namespace
}  // namespace rouse::certs
