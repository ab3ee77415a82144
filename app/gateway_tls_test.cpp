#include "certs/gateway_tls.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "app/gateway_testing.h"
#include "certs/file_identities.h"
#include "certs/secret_identities.h"
#include "certs/testing.h"
#include "proxy/testing/tls_end.h"

// A Gateway's listeners for HTTPS, TLS and TCP.
namespace rouse::app {
namespace {

class GatewayConnections : public GatewayStage {
 protected:
  using TlsEnd = proxy::test::TlsEnd;

  GatewayConnections() {
    for (const std::string name : {"one", "two"}) {
      const certs::Identity own =
          certs::issue(certs::terms_for(name, {name + ".test"}), certs::new_key(), &root_);
      secrets[{.namespace_name = "a", .name = name}].key_pair =
          certs::read_key_pair(pem_of(own), certs::to_pem(own.key.get()));
    }
    config_map("a", "ca").text = SharedText(pem_of(root_));
  }

  static std::string pem_of(const certs::Identity& identity) {
    return certs::to_pem(identity.chain.front().get());
  }
  static std::string on_443(std::string_view name, std::string_view host, std::string_view protocol,
                            std::string_view tls) {
    return fmt::format("{{name: {}, port: 443, hostname: '{}', protocol: {}, tls: {{{}}}}},", name,
                       host, protocol, tls);
  }
  static std::string https(std::string_view name, std::string_view host,
                           std::string_view secret = "one") {
    return on_443(name, host, "HTTPS", fmt::format("certificateRefs: [{{name: {}}}]", secret));
  }
  void attach(const std::string& kind, const std::string& listener, const std::string& backends,
              const std::string& more = "") {
    apply(fmt::format("{} a/{}", kind, listener),
          fmt::format(
              "parentRefs: [{{name: g, sectionName: {}}}], rules: [{{backendRefs: [{}]}}], {}",
              listener, backends, more),
          "rouse/scale.retention: 1m");
  }
  void validate_clients(const std::string& mode) {
    listen(https("l", ""), "tls: {frontend: {default: {validation: {mode: " + mode +
                               ", caCertificateRefs: [{kind: ConfigMap, name: ca}]}}}}");
  }
  void start_tunnels(uint16_t port) {
    start(port);
    rouse_->serve = [](FarEnd& /*backend*/) {};
  }

  TlsEnd dial(const std::string& name, const certs::Identity* own = nullptr,
              SSL_SESSION* earlier = nullptr) {
    certs::SslPtr session = certs::any_client(name);
    constexpr std::string_view offer = "\x08http/1.1";
    SSL_set_alpn_protos(session.get(), reinterpret_cast<const uint8_t*>(offer.data()),
                        offer.size());
    SSL_set_session(session.get(), earlier);
    certs::require(own == nullptr || own->offer_to(session.get()));
    return {*rouse_, rouse_->connect(), std::move(session)};
  }
  std::string ask_over(TlsEnd& client, std::string_view url) {
    client.input.clear();
    client.send(request_for(url));
    return client.input.empty() ? "refused" : answerer(last_response_in(client.input));
  }
  std::string ask_as(const std::string& name, std::string_view url,
                     const certs::Identity* own = nullptr) {
    TlsEnd client = dial(name, own);
    return ask_over(client, url);
  }
  static std::string certificate_of(const TlsEnd& client) {
    std::array<char, 65> name{};
    X509_NAME_get_text_by_NID(
        X509_get_subject_name(SSL_get0_peer_certificate(client.session.get())), NID_commonName,
        name.data(), name.size());
    return name.data();
  }
  static bool agreed_on_protocol(const TlsEnd& end) {
    const uint8_t* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(end.session.get(), &name, &size);
    return size > 0;
  }

  const std::string web_ = "{name: web, port: 80}";
  const std::string v2_ = "{name: v2, port: 80}";
  const std::string terminating_ = "mode: Terminate, certificateRefs: [{name: one}]";
  certs::Identity root_ = certs::issue_for_any_purpose(certs::terms_for("root", {}), nullptr);
  certs::Identity ann_ = certs::issue_for_any_purpose(certs::terms_for("ann", {"ann"}), &root_);
  certs::Identity stranger_ =
      certs::issue_for_any_purpose(certs::terms_for("bob", {"bob"}), nullptr);
};

TEST_F(GatewayConnections, TheSniChoosesTheListenerAndThenOneOfItsCertificates) {
  listen(on_443("both", "*.test", "HTTPS", "certificateRefs: [{name: one}, {name: two}]") +
         https("own", "own.test", "two") + https("faulty", "faulty.test", "none"));
  secrets[{.namespace_name = "a", .name = "none"}].fault = "does not exist";
  attach("HTTPRoute", "both", web_);
  start(443);
  EXPECT_EQ(certificate_of(dial("TWO.test")), "two");
  EXPECT_EQ(certificate_of(dial("x.y.test")), "one");
  EXPECT_EQ(certificate_of(dial("own.test")), "two");
  EXPECT_TRUE(agreed_on_protocol(dial("one.test")));
  for (const std::string name : {"faulty.test", "other", ""}) {
    EXPECT_EQ(ask_as(name, "one.test/"), "refused") << name;
  }
  EXPECT_EQ(ask("one.test/"), "400");
  EXPECT_FALSE(has_noticed("web"));
  EXPECT_EQ(ask_as("one.test", "one.test/"), "web");
  EXPECT_EQ(requests_at("web").at(0).field("x-forwarded-proto"), "https");
}

TEST_F(GatewayConnections, AHostOfAnotherListenerGets421) {
  listen(https("wild", "*.test") + https("own", "own.test") +
         on_443("through", "through.test", "TLS", "mode: Passthrough"));
  attach("HTTPRoute", "wild", web_);
  attach("HTTPRoute", "own", v2_);
  start(443);
  TlsEnd client = dial("a.test");
  EXPECT_EQ(ask_over(client, "b.test/"), "web");
  EXPECT_EQ(ask_over(client, "own.test/"), "421");
  EXPECT_EQ(ask_over(client, "through.test/"), "421");
  EXPECT_EQ(ask_over(client, "other/"), "404");
  EXPECT_EQ(ask_as("own.test", "a.test/"), "421");
  EXPECT_FALSE(has_noticed("v2"));
  EXPECT_EQ(ask_as("own.test", "own.test/"), "v2");
}

TEST_F(GatewayConnections, ASessionOutlastsAChangeOfRoutesButNotOfItsListener) {
  listen(https("l", ""));
  attach("HTTPRoute", "l", web_);
  start(443);
  const auto resumes_after = [this](const auto& change) {
    const TlsEnd first = dial("one.test");
    change();
    update();
    const TlsEnd second = dial("one.test", nullptr, SSL_get_session(first.session.get()));
    EXPECT_TRUE(second.is_open());
    return SSL_session_reused(second.session.get()) == 1;
  };
  EXPECT_TRUE(resumes_after([this] { attach("HTTPRoute", "l", web_, "hostnames: [h]"); }));
  EXPECT_FALSE(resumes_after([this] { listen(https("l", "") + https("m", "one.test")); }));
  EXPECT_FALSE(resumes_after([this] { listen(https("l", "") + https("m", "one.test", "two")); }));
  EXPECT_EQ(certificate_of(dial("one.test")), "two");
}

TEST_F(GatewayConnections, ARequiredClientCertificateIsCheckedInTheHandshake) {
  validate_clients("AllowValidOnly");
  attach("HTTPRoute", "l", web_);
  start(443);
  EXPECT_EQ(ask_as("h", "h/"), "refused");
  EXPECT_EQ(ask_as("h", "h/", &stranger_), "refused");
  EXPECT_FALSE(has_noticed("web"));
  EXPECT_EQ(ask_as("h", "h/", &ann_), "web");
}

TEST_F(GatewayConnections, TheBackendIsToldOnlyOfAValidClientCertificate) {
  validate_clients("AllowInsecureFallback");
  attach("HTTPRoute", "l", web_);
  start(443);
  std::multiset<std::string> told;
  for (const certs::Identity* own : std::array<const certs::Identity*, 3>{&ann_, &stranger_}) {
    dial("h", own).send(request_for("h/", "ssl-client-subject-dn: CN=forged\r\n"));
  }
  for (const Message& request : requests_at("web")) {
    told.emplace(request.field("ssl-client-subject-dn"));
  }
  EXPECT_THAT(told, testing::ElementsAre("", "", "CN=ann"));
}

TEST_F(GatewayConnections, PortsWithTheSameAuthoritiesParseThemOnce) {
  validate_clients("AllowValidOnly");
  config::GatewayPort port = translate().gateway_ports.at(0);
  certs::GatewayTls tls;
  const auto first = tls.of(port, port.listeners.front());
  port.name = "another";
  EXPECT_EQ(tls.of(port, port.listeners.front())->policy().clients, first->policy().clients);
}

TEST_F(GatewayConnections, AnOpenConnectionFollowsAChangeOfTheValidation) {
  validate_clients("AllowInsecureFallback");
  attach("HTTPRoute", "l", web_);
  start(443);
  TlsEnd nobody = dial("h");
  TlsEnd stranger = dial("h", &stranger_);
  TlsEnd ann = dial("h", &ann_);
  EXPECT_EQ(sk_X509_NAME_num(SSL_get_client_CA_list(ann.session.get())), 1);
  EXPECT_EQ(ask_over(nobody, "h/"), "web");
  EXPECT_EQ(ask_over(stranger, "h/"), "web");

  validate_clients("AllowValidOnly");
  update();
  EXPECT_EQ(ask_over(nobody, "h/"), "421");
  EXPECT_EQ(ask_over(stranger, "h/"), "421");
  EXPECT_EQ(ask_over(ann, "h/"), "web");

  config_map("a", "ca").text = SharedText("not PEM");
  update();
  EXPECT_EQ(ask_over(ann, "h/"), "404");
  EXPECT_EQ(ask_as("h", "h/", &ann_), "refused");
}

TEST_F(GatewayConnections, ARouteMayAskForAClientCertificateOfItsOwn) {
  listen(https("l", ""));
  secrets[{.namespace_name = "a", .name = "ca", .purpose = config::SecretUse::Purpose::authorities}]
      .text = SharedText(pem_of(root_));
  route("HTTPRoute a/open", rule_to("v2", prefix("/open")), "hostnames: [a.test]");
  route("HTTPRoute a/r", rule_to("web"), "hostnames: ['*.test']",
        "rouse/auth.client_certificate.ca_secret: ca");
  start(443);
  EXPECT_EQ(ask_as("a.test", "a.test/"), "403");
  EXPECT_EQ(ask_as("a.test", "a.test/open"), "v2");
  EXPECT_EQ(ask_as("a.test", "a.test/", &ann_), "web");
}

TEST_F(GatewayConnections, PassthroughWakesTheServiceOfItsSni) {
  listen(on_443("wild", "*.test", "TLS", "mode: Passthrough") +
         on_443("bad", "bad.test", "TLS", "mode: Passthrough"));
  attach("TLSRoute", "wild", web_, "hostnames: ['*.a.test', bad.test]");
  attach("TLSRoute", "bad", "{name: none, port: 80}", "hostnames: [bad.test]");
  start_tunnels(443);
  for (const std::string name : {"b.test", "bad.test", "other", ""}) {
    EXPECT_TRUE(dial(name).wire.input_ended) << name;
  }
  EXPECT_FALSE(has_noticed("web"));

  put_to_sleep("web");
  const TlsEnd client = dial("x.y.a.test");
  EXPECT_TRUE(has_noticed("web"));
  wake("web");
  EXPECT_EQ(rouse_->backends.at(0).input, client.wire.output);
}

TEST_F(GatewayConnections, ATlsListenerEndsTlsAndHoldsWhatIsSent) {
  listen(on_443("l", "", "TLS", terminating_));
  attach("TLSRoute", "l", web_, "hostnames: [one.test]");
  start_tunnels(443);
  EXPECT_FALSE(dial("two.test").is_open());

  put_to_sleep("web");
  TlsEnd client = dial("one.test");
  EXPECT_FALSE(agreed_on_protocol(client));
  client.send("ping");
  client.end_output();
  wake("web");
  FarEnd& backend = rouse_->backends.at(0);
  EXPECT_EQ(backend.input, "ping");
  EXPECT_TRUE(backend.input_ended);
  rouse_->send(backend, "pong");
  rouse_->close(backend);
  client.settle();
  EXPECT_EQ(client.input, "pong");
  EXPECT_TRUE(client.wire.input_ended);
}

TEST_F(GatewayConnections, AClientThatLeavesAsItsHandshakeEndsLeavesNothingOpen) {
  listen(on_443("l", "", "TLS", terminating_));
  attach("TLSRoute", "l", web_, "hostnames: [one.test]");
  start_tunnels(443);
  FarEnd& wire = rouse_->connect();
  wire.reading = false;
  TlsEnd client(*rouse_, wire, certs::any_client("one.test"));
  wire.receive();
  ::shutdown(wire.socket.get(), SHUT_RD);  // So the session ticket cannot be sent.
  client.settle();
  EXPECT_TRUE(client.is_open());
  EXPECT_TRUE(rouse_->rig.is_empty());
}

TEST_F(GatewayConnections, APolicyGivesATerminatedTunnelTlsToItsBackend) {
  listen(on_443("l", "", "TLS", terminating_));
  attach("TLSRoute", "l", web_, "hostnames: [one.test]");
  apply("BackendTLSPolicy a/p",
        "targetRefs: [{group: '', kind: Service, name: web}], "
        "validation: {hostname: ann, caCertificateRefs: [{kind: ConfigMap, name: ca}]}");
  start_tunnels(443);
  TlsEnd client = dial("one.test");
  client.send("ping");
  const certs::ServerTls pod(std::make_unique<certs::FileIdentities>(
      std::vector{std::make_shared<const certs::Identity>(std::move(ann_))}));
  TlsEnd backend(*rouse_, rouse_->backends.at(0), pod.new_session());
  EXPECT_EQ(backend.input, "ping");
  EXPECT_FALSE(agreed_on_protocol(backend));
  backend.send("pong");
  client.settle();
  EXPECT_EQ(client.input, "pong");
}

TEST_F(GatewayConnections, TcpIsSharedOutByWeightAndItsServerMaySpeakFirst) {
  listen("{name: l, port: 25, protocol: TCP}");
  attach("TCPRoute", "l",
         web_ + ',' + v2_ + ", {name: none, port: 80}, {name: v3, port: 80, weight: 0}");
  start_tunnels(25);
  std::set<std::string> seen;
  for (int count = 0; count < 80; ++count) {
    FarEnd& client = rouse_->connect();
    if (!client.input_ended) {
      rouse_->send(rouse_->backends.back(), name_of(rouse_->backends.back()));
      rouse_->close(rouse_->backends.back());
    }
    seen.insert(client.input);
    rouse_->close(client);
  }
  EXPECT_THAT(seen, testing::ElementsAre("", "v2", "web"));
  EXPECT_FALSE(has_noticed("v3"));
}

TEST_F(GatewayConnections, ATcpRouteKeepsItsAllowList) {
  listen("{name: l, port: 25, protocol: TCP}");
  route("TCPRoute a/r", "{backendRefs: [" + web_ + "]}", "", "rouse/allow: '[1.2.3.4]'");
  start_tunnels(25);
  EXPECT_TRUE(rouse_->connect("hi").input_ended);
  EXPECT_FALSE(has_noticed("web"));
  rouse_->connect("hi", "1.2.3.4");
  EXPECT_EQ(rouse_->backends.at(0).input, "hi");
}

}  // namespace
}  // namespace rouse::app
