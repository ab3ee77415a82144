#include "certs/acme/plan.h"

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "certs/acme/challenges.h"
#include "certs/acme/identities.h"
#include "certs/acme/signing.h"
#include "certs/file_identities.h"
#include "certs/testing.h"
#include "config/formats/acme.h"
#include "config/model/config.h"

namespace rouse::certs::acme {
namespace {

using testing::ElementsAre;

config::Config acme_config(const std::vector<std::string>& hosts) {
  config::Config config;
  config.listeners = {{.address = {.port = 443}, .tls = {{.acme = config::Acme()}}}};
  config::Service& service = config.services.emplace_back();
  service.routes.clear();
  for (const std::string& host : hosts) {
    service.routes.push_back({.host = host});
  }
  return config;
}

std::vector<std::string> hosts_planned(const config::Config& config, Plan plan = {},
                                       const IdentitySource* own = nullptr) {
  plan.add(config, config.listeners.front(), own);
  std::vector<std::string> hosts;
  hosts.reserve(plan.subjects.size());
  for (const Subject& subject : plan.subjects) {
    hosts.push_back(subject.host);
  }
  return hosts;
}

std::unique_ptr<FileIdentities> own_certificate_for(const std::string& host) {
  return std::make_unique<FileIdentities>(std::vector{
      std::make_shared<const Identity>(issue(terms_for("own", {host}), new_key(), nullptr))});
}

TEST(AcmePlan, HasOnlyHostsThatTheCaCanIssueFor) {
  config::Config config = acme_config({"", "*.a.org", "10.0.0.1", "[::1]", "nas", "a.localhost",
                                       "nas.local", "a_b.org", "a.example.com", "nas.lan", "a.org",
                                       "a.org", "myexample.com", "x.own.org", "vault.org"});
  config.services[0].routes.push_back({.host = "vault.org", .passthrough = true});
  const auto own = own_certificate_for("*.own.org");
  EXPECT_THAT(hosts_planned(config, {}, own.get()), ElementsAre("a.org", "myexample.com"));
  EXPECT_THAT(hosts_planned(config, {.local_only = true}), ElementsAre());

  config.listeners[0].tls->acme->directory = "https://[::1]:14000/dir";
  EXPECT_THAT(hosts_planned(config, {.local_only = true}, own.get()),
              ElementsAre("a.example.com", "a.org", "myexample.com", "nas.lan"));
  EXPECT_THAT(notes_on(acme_config({"*.a.org"})),
              ElementsAre("tls.acme orders no certificate for *.a.org, since a wildcard needs a "
                          "DNS challenge; it gets one from the local CA"));
}

TEST(AcmePlan, TriesFirstTheChallengeThatTheListenersSuggest) {
  const auto challenges_with = [](const config::Listener& second) {
    config::Config config = acme_config({"a.org"});
    config.listeners.push_back(second);
    Plan plan;
    plan.add(config, config.listeners.front(), nullptr);
    return plan.challenges;
  };
  using enum ChallengeType;
  EXPECT_THAT(challenges_with({.address = {.port = 80}}), ElementsAre(http, tls_alpn));
  EXPECT_THAT(challenges_with({.address = {.port = 8080}}), ElementsAre(tls_alpn, http));
  EXPECT_THAT(challenges_with({.address = {.port = 80}, .tcp = "db"}), ElementsAre(tls_alpn));
}

TEST(AcmePlan, TakesOnlyAnHttpsDirectoryAndOneAddress) {
  using config::format::AcmeDirectory;
  using config::format::BadValue;
  using config::format::Email;
  EXPECT_EQ(AcmeDirectory::parse(" HTTPS://CA.test/Dir@1\r"), "https://ca.test/Dir@1");
  for (const char* url : {"", "ca.test", "http://ca.test/", "https:///a", "https://a b",
                          "https://localhost:1@ca.test/"}) {
    EXPECT_THROW(AcmeDirectory::parse(url), BadValue) << url;
  }
  EXPECT_EQ(Email::parse("Me+ca@a.test "), "Me+ca@a.test");
  for (const char* address : {"me", "me@", "mailto:me@a.test", "a@a.test,b@a.test"}) {
    EXPECT_THROW(Email::parse(address), BadValue) << address;
  }
}

TEST(AcmeIdentities, OnlyACaSeesAChallengeAndOnlyWhileItIsPosted) {
  const auto challenges = std::make_shared<Challenges>();
  const ServerTls tls(std::make_unique<Identities>(own_certificate_for("a.test"), std::nullopt,
                                                   std::make_shared<Certificates>(), challenges));
  const auto shown = [&tls](const std::string& name, std::string_view protocols,
                            int version = TLS1_3_VERSION) {
    SslPtr client = any_client(name, version);
    SSL_set_alpn_protos(client.get(), reinterpret_cast<const uint8_t*>(protocols.data()),
                        static_cast<unsigned>(protocols.size()));
    const Handshake handshake(tls, std::move(client));
    return handshake.outcome() + ", " + handshake.protocol();
  };
  {
    const Challenges::Posted posted(*challenges,
                                    {.host = "a.test",
                                     .identity = std::make_shared<const Identity>(
                                         challenge_identity("a.test", "t.k", wall_time()))});
    for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
      EXPECT_EQ(shown("A.test", "\012acme-tls/1", version), "rouse ACME challenge, acme-tls/1");
    }
    EXPECT_EQ(shown("a.test", "\012acme-tls/1\002h2"), "own, h2");
    EXPECT_EQ(shown("b.test", "\012acme-tls/1"), "own, ");
    EXPECT_FALSE(challenges->body_for("/.well-known/acme-challenge/a.test"));
  }
  EXPECT_EQ(shown("a.test", "\012acme-tls/1"), "own, ");
}

}  // namespace
}  // namespace rouse::certs::acme
