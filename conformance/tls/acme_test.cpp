// ACME against Pebble, which really dials rouse for both kinds of challenge.

#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/files/file.h"
#include "conformance/support/harness/certificates.h"
#include "conformance/support/harness/reloading.h"

namespace rouse::conformance {
namespace {

// ./dev unpacks them.
std::string pebble_tool(const std::string& name) {
  const std::string unpacked = SOURCE_FOLDER "/build/deps/usr/bin/" + name;
  return std::filesystem::exists(unpacked) ? unpacked : name;
}

// Pebble must be told its ports and rouse's beforehand. Bound and never listening, this keeps one
// from other tests, and a server can still bind it.
struct AgreedPort {
  AgreedPort() {
    const int on = 1;
    NativeAddress native = SocketAddress{.ip = Ip::loopback_v4()}.native();
    ::setsockopt(reservation.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    EXPECT_EQ(::bind(reservation.get(), native.get(), native.size), 0);
    ::getsockname(reservation.get(), native.get(), &native.size);
    address = SocketAddress::from_native(native.get());
  }

  Descriptor reservation{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  SocketAddress address;
};

class Acme : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_TOOL(pebble_tool("pebble"));
    REQUIRE_TOOL("curl");
    dns_.emplace(Arguments{pebble_tool("pebble-challtestsrv"), "-dns01", dns_port_.address.text(),
                           "-management", dns_admin_.address.text(),
                           "-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01="});
    ASSERT_TRUE(eventually([this] { return accepts(dns_port_.address); }));
  }

  void start_pebble() {
    folder_.write(
        "pebble.json",
        fmt::format(R"({{"pebble": {{"listenAddress": "{}", "managementListenAddress":
                      "{}", "certificate": "{}", "privateKey": "{}", "httpPort": {},
                      "tlsPort": {}, "domainBlocklist": ["refused.test"]}}}})",
                    ca_.address.text(), ca_admin_.address.text(), certificates_.cert("local"),
                    certificates_.key("local"), http_.address.port, https_.address.port));
    pebble_.emplace(Arguments{pebble_tool("pebble"), "-strict", "-config", "pebble.json",
                              "-dnsserver", dns_port_.address.text()},
                    Environment{{"PEBBLE_VA_NOSLEEP", "1"}, {"PEBBLE_AUTHZREUSE", "0"}},
                    folder_.path());
    ASSERT_TRUE(eventually([this] { return accepts(ca_.address) && accepts(ca_admin_.address); },
                           4 * wait_limit));
    folder_.write("root.pem",
                  run({"curl", "-s", "--noproxy", "*", "--cacert", certificates_.cert("ca"),
                       "https://" + ca_admin_.address.text() + "/roots/0"})
                      .output);
  }

  // Every path of "guarded.test" is closed to a CA that goes by the routes.
  [[nodiscard]] std::string file(const std::string& http, const std::string& more = "") const {
    return whole_file(fmt::format(
        R"(listeners:
  - address: '{}'
  - address: '{}'
    tls: {{acme: {{email: me@a.test, directory: 'https://{}/dir', ca: '{}'}}}}
services:
  web:
    {}
    routes:
      - host: guarded.test
        redirect_https: true
        allow: [192.0.2.0/24]
        auth: {{client_certificate: {{ca: '{}'}}}}
      - {{host: '*.wild.test'}}
      {})",
        http, https_.address.text(), ca_.address.text(), certificates_.cert("ca"),
        journal_.driver(), certificates_.cert("ca"), more));
  }
  [[nodiscard]] Launch shared_store() const {
    return {.environment = {{"XDG_STATE_HOME", folder_.path()}}};
  }

  // The status, for a client that trusts only Pebble.
  [[nodiscard]] std::string visit(const std::string& host) const {
    return run({"curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}", "--cacert",
                folder_.path() / "root.pem", "--connect-to", "::" + https_.address.text(),
                "https://" + host})
        .output;
  }
  [[nodiscard]] std::filesystem::path stored(const std::string& name) const {
    return std::filesystem::directory_iterator(folder_.path() / "rouse/acme/v1")->path() /
           "hosts/guarded.test" / name;
  }
  // What follows `start` in each line of Pebble's log that has it.
  [[nodiscard]] std::vector<std::string> logged_by_pebble(const std::string& start) const {
    std::vector<std::string> found;
    const std::string log = pebble_->output();
    for (size_t at = log.find(start); at != std::string::npos; at = log.find(start, at)) {
      at += start.size();
      found.push_back(log.substr(at, log.find('\n', at) - at));
    }
    return found;
  }
  static std::string status_of(const Rouse& rouse) {
    return run({rouse_program(), "status", "--admin", rouse.admin_address().text()}).output;
  }
  static Json certificates_of(const Rouse& rouse) {
    return parse_json(rouse.admin({.target = "/v1/certificates"}).body);
  }

  Journal journal_;
  Folder folder_;
  Certificates certificates_;
  AgreedPort http_;
  AgreedPort https_;
  AgreedPort ca_;
  AgreedPort ca_admin_;
  AgreedPort dns_port_;
  AgreedPort dns_admin_;
  std::optional<Child> dns_;
  std::optional<Child> pebble_;
};

TEST_F(Acme, IssuesByEitherChallengeAndKeepsTheCertificateOverARestart) {
  ASSERT_NO_FATAL_FAILURE(start_pebble());
  folder_.write("checked.yaml", file(http_.address.text()));
  EXPECT_EQ(run({rouse_program(), "check", "--config", "checked.yaml"}, shared_store().environment,
                folder_.path())
                .status,
            0);
  EXPECT_THAT(logged_by_pebble("GET /dir"), testing::IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(folder_.path() / "rouse"));
  {
    Rouse rouse(file(http_.address.text()), shared_store());
    EXPECT_EQ(visit("guarded.test"), "403") << "the handshake waits for the certificate";
    EXPECT_THAT(pebble_->output(),
                testing::AllOf(HasSubstr("validate w/ HTTP"), Not(HasSubstr("set INVALID"))));
    EXPECT_TRUE(rouse.logs("no certificate for *.wild.test"));
    const auto ask_for = [&rouse](const std::string& token) {
      return rouse
          .fetch({.target = "/.well-known/acme-challenge/" + token,
                  .headers = {{"Host", "guarded.test"}}})
          .status;
    };
    EXPECT_EQ(ask_for("other"), 403);
    EXPECT_EQ(ask_for(logged_by_pebble("/acme-challenge/").at(0)), 404) << "late, and not routed";

    // Nothing listens for HTTP-01 now.
    ASSERT_TRUE(reload(
        rouse, file("127.0.0.1:0", fmt::format("- {{host: b.test, auth: {{client_certificate: "
                                               "{{ca: '{}'}}}}}}",
                                               certificates_.cert("ca")))));
    EXPECT_EQ(visit("b.test"), "403");
    EXPECT_THAT(pebble_->output(), HasSubstr("set INVALID"));
    EXPECT_EQ(journal_.events().size(), 0);
  }
  pebble_.reset();
  const Rouse rouse(file(http_.address.text()), shared_store());
  EXPECT_EQ(visit("guarded.test"), "403");
  EXPECT_EQ(certificates_of(rouse).at("certificates.0.state"), "valid");
  EXPECT_THAT(rouse.log(), Not(HasSubstr("ordering")));
}

TEST_F(Acme, ServesTheOldCertificateWhileTheCaIsDownAndThenRenewsIt) {
  {
    const Rouse rouse(file(http_.address.text()), shared_store());
    ASSERT_TRUE(rouse.logs("connection refused"));
    EXPECT_THAT(status_of(rouse),
                HasSubstr("ACME: guarded.test has no certificate from ACME: no answer"));
  }
  certificates_.issue({.name = "old", .hosts = "DNS:guarded.test", .days_left = 0});
  folder_.write(stored("certificate.pem"),
                read_file(certificates_.key("old")) + read_file(certificates_.cert("old")));
  std::filesystem::remove(stored("last-order.json"));
  {
    const Rouse rouse(file(http_.address.text()), shared_store());
    ASSERT_TRUE(rouse.logs("renewal is failing"));
    EXPECT_THAT(series_with("rouse_acme_failing", scrape(rouse)),
                testing::ElementsAre(testing::Pair(HasSubstr("host=guarded.test"), 1)));
    EXPECT_THAT(run({"curl", "-skv", "--noproxy", "*", "--connect-to", "::" + https_.address.text(),
                     "https://guarded.test"})
                    .errors,
                HasSubstr("CN=old"));
  }
  ASSERT_NO_FATAL_FAILURE(start_pebble());
  // A back-off that is nearly over, so that the alarm has to ring.
  folder_.write(stored("last-order.json"),
                R"({"at": 4000000000, "error": "down", "failures": 1, "pauses_ca": false,
                    "retry_after": 0, "wait": 1})");
  const Rouse rouse(file(http_.address.text()), shared_store());
  ASSERT_TRUE(rouse.logs("the next order is at"));
  EXPECT_EQ(visit("guarded.test"), "403");
  EXPECT_THAT(series_with("rouse_acme_failing", scrape(rouse)),
              testing::ElementsAre(testing::Pair(testing::_, 0)));
}

TEST_F(Acme, ASlowCaHoldsUpNoUpgradeAndARefusalNoOtherHost) {
  ASSERT_NO_FATAL_FAILURE(start_pebble());
  pebble_->signal(SIGSTOP);
  const Rouse rouse(file(http_.address.text(), "- {host: refused.test}"), shared_store());
  ASSERT_TRUE(rouse.logs("ordering a certificate for guarded.test"));
  EXPECT_THAT(status_of(rouse), HasSubstr("an order is under way"));
  ASSERT_EQ(rouse.admin({.method = "POST", .target = "/v1/upgrade"}).status, 200);
  ASSERT_TRUE(rouse.logs("from before an upgrade, has finished"));

  pebble_->signal(SIGCONT);
  EXPECT_EQ(visit("guarded.test"), "403");
  EXPECT_THAT(logged_by_pebble("Issued certificate serial"), testing::SizeIs(1));
  ASSERT_TRUE(rouse.logs("(rejectedIdentifier)"));
  EXPECT_THAT(status_of(rouse),
              HasSubstr("refused.test has no certificate from ACME: the CA answers 400"));
  EXPECT_THAT(series_with("rouse_acme_failing", scrape(rouse)),
              testing::ElementsAre(testing::Pair(HasSubstr("guarded.test"), 0),
                                   testing::Pair(HasSubstr("refused.test"), 1)));
  EXPECT_THAT(
      run({rouse_program(), "status", "--json", "--admin", rouse.admin_address().text()}).output,
      HasSubstr("rejectedIdentifier"));

  ASSERT_EQ(rouse.admin({.method = "POST", .target = "/v1/upgrade"}).status, 200);
  const std::string late =
      "/.well-known/acme-challenge/" + logged_by_pebble("/acme-challenge/").at(0);
  EXPECT_EQ(rouse.fetch({.target = late, .headers = {{"Host", "guarded.test"}}}).status, 404);
}

// The guard that keeps every test from the default directory, tried on a name that is still local.
TEST(AcmeGuard, TheHarnessAllowsOnlyACaAtALoopbackAddress) {
  const Folder folder;
  folder.write("rouse.yaml", R"(
listeners: [{address: '127.0.0.1:0', tls: {acme: {directory: 'https://ca.localhost:1/'}}}]
services: {web: {routes: [{host: a.test}], process: {command: [sleep, '${PORT}']}}}
)");
  EXPECT_THAT(run({rouse_program(), "check", "--config", "rouse.yaml"},
                  {{"XDG_STATE_HOME", folder.path()}}, folder.path())
                  .errors,
              HasSubstr("no certificate for a.test, since ROUSE_ACME_LOCAL_ONLY is set"));
}

}  // namespace
}  // namespace rouse::conformance
