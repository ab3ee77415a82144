#include "certs/session_cache.h"

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "certs/client_tls.h"
#include "certs/file_identities.h"
#include "certs/keyring.h"
#include "certs/testing.h"
#include "config/model/service.h"

namespace rouse::certs {
namespace {

// The parameter is the version of TLS.
class BackendResumption : public testing::TestWithParam<int> {
 protected:
  // Its chain expires in an hour, or else when `terms` say.
  std::unique_ptr<ServerTls> new_backend(const Terms& terms) {
    return std::make_unique<ServerTls>(std::make_unique<FileIdentities>(
        std::vector{std::make_shared<const Identity>(Identity::load(authority_.write(terms)))}));
  }

  [[nodiscard]] ClientTls client_of(std::shared_ptr<const Trust> trust,
                                    std::optional<std::string> name = "a.test") const {
    return {std::move(trust), std::move(name), nullptr, [this] { return now_; }};
  }

  static SslPtr dial(const ClientTls& client, const char* ip = "10.0.0.1") {
    SslPtr connection = client.new_session(*Ip::parse(ip), config::Protocol::http2);
    SSL_set_max_proto_version(connection.get(), GetParam());
    return connection;
  }

  // The connection is then dropped without a shutdown.
  [[nodiscard]] std::string outcome(SslPtr connection) const {
    const Handshake handshake(*backend_, std::move(connection));
    if (!handshake.error.empty()) {
      return handshake.error;
    }
    EXPECT_EQ(handshake.protocol(), "h2");
    EXPECT_EQ(SSL_get_early_data_status(handshake.server.get()), SSL_EARLY_DATA_NOT_SENT);
    return SSL_session_reused(handshake.server.get()) == 1 ? "resumed" : "full";
  }

  TestAuthority authority_;
  Terms terms_ = terms_for("backend", {"a.test", "10.0.0.1"});
  std::unique_ptr<ServerTls> backend_ = new_backend(terms_);
  std::shared_ptr<Trust> trust_ = std::make_shared<Trust>(authority_.root_file);
  WallTime now_ = wall_time();
};

INSTANTIATE_TEST_SUITE_P(Versions, BackendResumption,
                         testing::Values(TLS1_2_VERSION, TLS1_3_VERSION));

TEST_P(BackendResumption, ServesHandshakesInARowAndAtOnce) {
  const ClientTls client = client_of(trust_);
  EXPECT_EQ(outcome(dial(client)), "full");
  EXPECT_EQ(outcome(dial(client)), "resumed");
  SslPtr first = dial(client);
  SslPtr second = dial(client);
  EXPECT_EQ(outcome(std::move(first)), "resumed");
  EXPECT_EQ(outcome(std::move(second)), "resumed");
}

TEST_P(BackendResumption, GivesWayToAFullHandshakeWhenTheBackendRestarts) {
  const ClientTls client = client_of(trust_);
  EXPECT_EQ(outcome(dial(client)), "full");
  backend_ = new_backend(terms_);
  EXPECT_EQ(outcome(dial(client)), "full");
  EXPECT_EQ(outcome(dial(client)), "resumed");
  backend_ = new_backend(terms_for("impostor", {"b.test"}));
  EXPECT_EQ(outcome(dial(client)), "hostname mismatch");
}

TEST_P(BackendResumption, NeverCrossesServicesEvenWithTheSameSettings) {
  const Keyring keyring;
  const config::BackendTls right{
      .ca_secret = {.secret = "ca", .text = SharedText(to_pem(authority_.root.chain[0].get()))}};
  config::BackendTls other_names = right;
  other_names.dns_names = {"b.test"};
  EXPECT_EQ(outcome(dial(*keyring.client({.verify = false}, "a.test"))), "full");
  EXPECT_EQ(outcome(dial(*keyring.client({.verify = false}, "a.test"))), "full");
  EXPECT_EQ(outcome(dial(*keyring.client(right, "a.test"))), "full");
  EXPECT_EQ(outcome(dial(*keyring.client(other_names, "a.test"))), "hostname mismatch");
}

TEST_P(BackendResumption, NeverCrossesAddresses) {
  const ClientTls client = client_of(trust_, std::nullopt);
  EXPECT_EQ(outcome(dial(client)), "full");
  EXPECT_EQ(outcome(dial(client, "10.0.0.2")), "IP address mismatch");
}

TEST_P(BackendResumption, EndsWhenTheAuthoritiesChangeAlsoDuringAHandshake) {
  const ClientTls client = client_of(trust_);
  EXPECT_EQ(outcome(dial(client)), "full");
  SslPtr under_way = dial(client);
  Trust other(TestAuthority().root_file);
  trust_->renew(other);
  EXPECT_EQ(outcome(std::move(under_way)), "resumed");
  EXPECT_EQ(outcome(dial(client)), "unable to get local issuer certificate");
}

TEST_P(BackendResumption, EndsAnHourAfterTheFullHandshake) {
  const ClientTls client = client_of(std::make_shared<Trust>(Trust::Anyone()));
  EXPECT_EQ(outcome(dial(client)), "full");
  now_ += 59min;
  EXPECT_EQ(outcome(dial(client)), "resumed");
  now_ += 1min;
  EXPECT_EQ(outcome(dial(client)), "full");
}

TEST_P(BackendResumption, EndsWhenTheCertificateExpires) {
  terms_.until = now_ + 10min;
  backend_ = new_backend(terms_);
  const ClientTls client = client_of(trust_);
  EXPECT_EQ(outcome(dial(client)), "full");
  now_ += 9min;
  EXPECT_EQ(outcome(dial(client)), "resumed");
  now_ += 1min;
  EXPECT_EQ(outcome(dial(client)), "full");  // OpenSSL's own clock has not moved.
}

TEST_P(BackendResumption, IsNotTriedAfterAFailedHandshake) {
  const ClientTls client = client_of(trust_);
  EXPECT_EQ(outcome(dial(client)), "full");
  SessionCache::note_failed_handshake(dial(client).get());
  EXPECT_EQ(outcome(dial(client)), "full");
}

}  // namespace
}  // namespace rouse::certs
