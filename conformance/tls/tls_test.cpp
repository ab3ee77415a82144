// TLS to clients and to backends.

#include "conformance/support/harness/tls.h"

#include <csignal>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

class Tls : public testing::Test {
 protected:
  [[nodiscard]] std::string sleeping_service(const std::string& listener) const {
    return one_service(journal_.driver(), "", one_listener(listener));
  }

  // What openssl s_client prints of a connection that carries one request.
  [[nodiscard]] std::string s_client(const Rouse& rouse, const Arguments& flags) const {
    rouse.folder().write("request", to_http1(Request{.headers = {{"Connection", "close"}}}));
    Arguments command{"sh",
                      "-c",
                      "exec openssl s_client -ign_eof -verify_return_error \"$@\" <request 2>&1",
                      "sh",
                      "-connect",
                      rouse.address().text(),
                      "-CAfile",
                      certificates_.cert("ca")};
    command.insert(command.end(), flags.begin(), flags.end());
    return run(command, {}, rouse.folder().path()).output;
  }

  // A driver whose backend answers one request on each connection, with a page about the handshake.
  [[nodiscard]] std::string s_server() const {
    return process_driver({"openssl", "s_server", "-www", "-accept", "127.0.0.1:${PORT}", "-key",
                           certificates_.key("local"), "-cert", certificates_.cert("local")});
  }

  Journal journal_;
  Certificates certificates_;
};

TEST_F(Tls, ServesBothVersionsWithEitherKindOfKeyAndAChain) {
  REQUIRE_TOOL("openssl");
  certificates_.issue({.name = "middle", .authority = true});
  for (const bool rsa : {false, true}) {
    certificates_.issue({.name = "leaf", .issuer = "middle", .rsa = rsa});
    const Rouse rouse(sleeping_service(certificates_.listener({"leaf"})));
    for (const std::string minor : {"2", "3"}) {
      EXPECT_THAT(s_client(rouse, {"-tls1_" + minor}),
                  testing::AllOf(HasSubstr("New, TLSv1." + minor), HasSubstr("Verification: OK"),
                                 testing::ContainsRegex(rsa ? "signature type: (RSA|rsa)"
                                                            : "signature type: (ECDSA|ecdsa)"),
                                 HasSubstr("\r\n\r\nhello"), Not(HasSubstr("unexpected eof"))));
    }
  }
}

// Its alert comes while rouse is not reading, and a close with that unread would be a reset.
TEST_F(Tls, AClientThatHalfClosesGetsAllOfItsLastResponse) {
  Scripted stage("", one_listener(certificates_.listener()));
  Connection client = stage.rouse.connect();
  start_tls(client, certificates_);
  client.send(Request{.headers = {{"Connection", "close"}}});
  Connection server = stage.backend.accept();
  server.read_request();
  client.half_close();
  server.send(Response{.body = pattern(mebibyte / 2)});
  std::this_thread::sleep_for(a_moment);
  EXPECT_EQ(client.read_response().body.size(), mebibyte / 2);
  EXPECT_TRUE(client.ends() && !client.was_reset());
}

TEST_F(Tls, AHandshakeThatHasBegunIsFinishedDuringAShutdown) {
  Served stage("", one_listener(certificates_.listener()));
  const SocketAddress address = stage.rouse.address();
  Connection client = stage.rouse.connect();
  start_tls(client, certificates_, {.send_hello = [&](const std::string& record) {
              client.send(record);
              EXPECT_FALSE(client.ends());
              stage.rouse.signal(SIGTERM);
              EXPECT_TRUE(eventually([&] { return !accepts(address); }));
            }});
  EXPECT_EQ(client.fetch().body, "hello");
  client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

// RFC 9113, section 9.2.
TEST_F(Tls, RefusesOldVersionsAndWeakCiphers) {
  REQUIRE_TOOL("openssl");
  const Rouse rouse(sleeping_service(certificates_.listener()));
  EXPECT_THAT(s_client(rouse, {"-tls1_1", "-cipher", "ALL:@SECLEVEL=0"}),
              HasSubstr("alert protocol version"));
  EXPECT_THAT(s_client(rouse, {"-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA", "-alpn", "h2"}),
              HasSubstr("alert handshake failure"));
  EXPECT_EQ(journal_.count("start"), 0U);
}

// RFC 9113, section 9.2.1.
TEST_F(Tls, RefusesToRenegotiate) {
  REQUIRE_TOOL("openssl");
  const Rouse rouse(sleeping_service(certificates_.listener()));
  const Outcome client =
      run({"sh", "-c", "echo R | openssl s_client -tls1_2 -connect $0", rouse.address().text()});
  EXPECT_THAT(client.errors, HasSubstr("no renegotiation"));
}

// RFC 9113, sections 9.2.1 and 9.2.2.
TEST_F(Tls, HasTheSuiteThatHttp2RequiresAndNoCompression) {
  REQUIRE_TOOL("openssl");
  certificates_.issue({.name = "leaf", .rsa = true});
  const Rouse rouse(sleeping_service(certificates_.listener({"leaf"})));
  EXPECT_THAT(s_client(rouse, {"-tls1_2", "-cipher", "ECDHE-RSA-AES128-GCM-SHA256", "-groups",
                               "P-256", "-alpn", "h2"}),
              testing::AllOf(HasSubstr("Cipher is ECDHE-RSA-AES128-GCM-SHA256"),
                             HasSubstr("ALPN protocol: h2"), HasSubstr("Compression: NONE")));
}

// RFC 9113, sections 3.2 and 3.3.
TEST_F(Tls, HasNoH2cAndNoHttp2ByPriorKnowledge) {
  const Rouse rouse(sleeping_service(certificates_.listener()));
  Connection client = rouse.connect();
  EXPECT_EQ(start_tls(client, certificates_, {.protocol = "h2c"}).protocol, "");
  client.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  EXPECT_EQ(verdict(client.read_response()), "400 bad_request");
}

TEST_F(Tls, PrefersHttp2ByAlpn) {
  REQUIRE_TOOL("openssl");
  const Rouse rouse(sleeping_service(certificates_.listener()));
  EXPECT_THAT(s_client(rouse, {"-alpn", "other,http/1.1"}),
              testing::AllOf(HasSubstr("ALPN protocol: http/1.1"), HasSubstr("\r\n\r\nhello")));
  EXPECT_THAT(s_client(rouse, {"-alpn", "http/1.1,h2"}),
              testing::AllOf(HasSubstr("ALPN protocol: h2"), Not(HasSubstr("\r\n\r\nhello"))));
}

TEST_F(Tls, ChoosesTheCertificateBySni) {
  REQUIRE_TOOL("openssl");
  certificates_.issue({.name = "wildcard", .hosts = "DNS:*.a.test"});
  certificates_.issue({.name = "exact", .hosts = "DNS:b.test,DNS:x.a.test"});
  const Rouse rouse(sleeping_service(certificates_.listener({"local", "wildcard", "exact"})));
  for (const auto& [name, chosen] : std::map<std::string, std::string>{{"b.test", "exact"},
                                                                       {"X.A.Test", "exact"},
                                                                       {"y.a.test", "wildcard"},
                                                                       {"z.y.a.test", "local"},
                                                                       {"a.test", "local"}}) {
    EXPECT_THAT(s_client(rouse, {"-servername", name}),
                testing::ContainsRegex("subject=CN ?= ?" + chosen))
        << name;
  }
  EXPECT_THAT(s_client(rouse, {"-noservername"}), testing::ContainsRegex("subject=CN ?= ?local"));
}

// The kernel picks the worker, so a key that only one of them knew would all but surely show.
TEST_F(Tls, ResumesASessionOnAnyWorker) {
  REQUIRE_TOOL("openssl");
  const Rouse rouse(sleeping_service(certificates_.listener()));
  for (const std::string version : {"-tls1_2", "-tls1_3"}) {
    EXPECT_THAT(s_client(rouse, {version, "-sess_out", "session"}), HasSubstr("New, TLS"));
    for (int i = 0; i < 6; ++i) {
      EXPECT_THAT(s_client(rouse, {version, "-sess_in", "session"}),
                  testing::AllOf(HasSubstr("Reused, TLS"), HasSubstr("\r\n\r\nhello")));
    }
  }
}

TEST_F(Tls, TheLocalCaIsTrustedByCurlAndSurvivesARestart) {
  REQUIRE_TOOL("curl");
  const Folder state;
  for (int start = 0; start < 2; ++start) {
    const Rouse rouse(
        one_service(journal_.driver(), "routes: [{}, {host: a.test}]", one_listener("tls: {}")),
        {.environment = {{"XDG_STATE_HOME", state.path()}}});
    EXPECT_TRUE(rouse.logs((state.path() / "rouse/ca/ca.pem").string()));
    if (start == 0) {
      state.write("trusted.pem", state.read("rouse/ca/ca.pem"));
    }
    const Outcome curl =
        run({"curl", "-sS", "--noproxy", "*", "--cacert", state.path() / "trusted.pem",
             "--connect-to", "::" + rouse.address().text(), "https://localhost/",
             "https://127.0.0.1/", "https://a.test/"});
    EXPECT_EQ(curl.output, "hellohellohello") << curl.errors;
  }
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(state.path() / "rouse/ca/ca.key").permissions(),
            perms::owner_read | perms::owner_write);
}

// Made without rouse's code, so that a change of the format cannot change this folder too.
TEST_F(Tls, OpensALocalCaOfFormatVersion1) {
  REQUIRE_TOOL("curl");
  REQUIRE_TOOL("openssl");
  const std::string make_version_1 = R"(
    mkdir -p rouse/ca && cd rouse/ca &&
    openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
      -keyout ca.key -out ca.pem -days 3650 -subj '/CN=rouse local CA 6829372d' \
      -addext subjectKeyIdentifier=hash -addext authorityKeyIdentifier=none \
      -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign,cRLSign \
      -addext extendedKeyUsage=serverAuth &&
    cp ca.pem ../../trusted.pem)";
  const Folder state;
  const Outcome made = run({"sh", "-c", make_version_1}, {}, state.path());
  ASSERT_EQ(made.status, 0) << made.errors;
  const Rouse rouse(one_service(journal_.driver(), "", one_listener("tls: {}")),
                    {.environment = {{"XDG_STATE_HOME", state.path()}}});
  const Outcome curl = run({"curl", "-sS", "--noproxy", "*", "--cacert",
                            state.path() / "trusted.pem", "https://" + rouse.address().text()});
  EXPECT_EQ(curl.output, "hello") << curl.errors;
}

TEST_F(Tls, CheckNamesABadCertificate) {
  certificates_.issue({.name = "old", .days_left = -1});
  const Folder& folder = certificates_.folder();
  folder.write("text.pem", "not a certificate");
  const auto check = [&](const std::string& files) {
    folder.write("rouse.yaml", sleeping_service("tls: {certificates: [{" + files + "}]}"));
    return run({rouse_program(), "check"}, {}, folder.path());
  };
  EXPECT_EQ(check("cert: local.pem, key: local.key").status, 0);
  for (const auto& [files, complaint] : std::map<std::string, std::string>{
           {"cert: absent.pem, key: local.key", "absent.pem"},
           {"cert: local.pem, key: absent.key", "absent.key"},
           {"cert: text.pem, key: local.key", "text.pem.*no certificate"},
           {"cert: local.pem, key: old.key", "old.key.*not the key of.*local.pem"},
           {"cert: old.pem, key: old.key", "old.pem.*expired"}}) {
    const Outcome outcome = check(files);
    EXPECT_EQ(outcome.status, 2) << files;
    EXPECT_THAT(outcome.errors, testing::ContainsRegex(complaint));
  }
}

TEST_F(Tls, PlainHttpGetsAReadable400) {
  const Rouse rouse(sleeping_service(certificates_.listener()));
  const Response response = rouse.fetch();
  EXPECT_EQ(verdict(response), "400 bad_request");
  EXPECT_THAT(response.body, testing::ContainsRegex("TLS|HTTPS|https"));
  EXPECT_EQ(rouse.service().state, "asleep");
}

TEST_F(Tls, AHandshakeThatStallsTimesOut) {
  const Rouse rouse(sleeping_service(certificates_.listener()) + "timeouts: {request_head: 100ms}");
  Connection client = rouse.connect();
  client.send("\x16\x03\x01");
  EXPECT_TRUE(client.ends());
}

// RFC 9112, section 9.8.
TEST_F(Tls, AResponseThatEndsByClosingIsCompleteOnlyWithTheClosureAlert) {
  Scripted stage("tls: {ca: '" + certificates_.cert("ca") + "'}",
                 one_listener(certificates_.listener()));
  for (const bool alerts : {true, false}) {
    Connection client = stage.rouse.connect();
    start_tls(client, certificates_);
    client.send("GET / HTTP/1.0\r\n\r\n");
    Connection server = stage.backend.accept();
    accept_tls(server, certificates_);
    EXPECT_EQ(server.read_request().headers.get("X-Forwarded-Proto"), "https");
    server.send("HTTP/1.1 200 OK\r\n\r\nhello");
    client.read_response_head();
    EXPECT_EQ(client.read_piece(), "hello");
    if (alerts) {
      server.half_close();
    } else {
      server.close();
    }
    EXPECT_EQ(client.read_body(), "");
    EXPECT_EQ(client.complete(), alerts);
  }
}

TEST_F(Tls, ABackendIsAskedForItsNameAndProtocol) {
  certificates_.issue({.name = "inner", .hosts = "DNS:inner.test"});
  for (const auto& [setting, protocol] : {std::pair{"http1", "http/1.1"}, {"http2", "h2"}}) {
    Scripted stage(fmt::format("protocol: {}, tls: {{ca: '{}', server_name: inner.test}}", setting,
                               certificates_.cert("ca")));
    Ends ends = stage.open(Request{});
    const Handshake handshake = accept_tls(ends.server, certificates_, "inner");
    EXPECT_EQ(handshake.server_name, "inner.test");
    EXPECT_EQ(handshake.protocol, protocol);
    EXPECT_FALSE(ends.server.ends());
  }
}

TEST_F(Tls, AnIdleBackendConnectionEndsWithTheClosureAlert) {
  Scripted stage("tls: {ca: '" + certificates_.cert("ca") + "'}");
  Ends ends = stage.open(Request{});
  accept_tls(ends.server, certificates_);
  ends.server.read_request();
  ends.server.send(Response{});
  EXPECT_TRUE(ends.server.ends());
  EXPECT_FALSE(ends.server.was_reset());
}

TEST_F(Tls, ABackendThatDoesNotChooseH2GetsNoHttp2) {
  const Rouse rouse(one_service(s_server(), "protocol: http2, ready: {tcp: true}, tls: {ca: '" +
                                                certificates_.cert("ca") + "'}"));
  EXPECT_EQ(verdict(rouse.fetch()), "502 backend_error");
  EXPECT_TRUE(rouse.logs("did not choose h2 by ALPN"));
}

TEST_F(Tls, ASessionWithABackendIsResumedUntilItsAuthorityIsReplaced) {
  REQUIRE_TOOL("openssl");
  certificates_.issue({.name = "foreign", .issuer = "foreign", .authority = true});
  Rouse rouse(one_service(s_server(), "ready: {tcp: true}, tls: {ca: ca.pem}", "workers: 1\n"),
              {.files = {{"ca.pem", certificates_.folder().read("ca.pem")}}});
  EXPECT_THAT(rouse.fetch().body, HasSubstr("New, TLSv1.3"));
  EXPECT_THAT(rouse.fetch().body, HasSubstr("Reused, TLSv1.3"));
  EXPECT_THAT(rouse.fetch().body, HasSubstr("Reused, TLSv1.3"));

  rouse.folder().write("ca.pem", certificates_.folder().read("foreign.pem"));
  rouse.signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return verdict(rouse.fetch()) == "502 backend_error"; }));
  EXPECT_TRUE(rouse.logs("certificate verify failed"));
}

TEST_F(Tls, ABackendThatCannotProveItselfGives502AndGetsNoRequest) {
  certificates_.issue({.name = "foreign", .issuer = "foreign", .authority = true});
  certificates_.issue({.name = "stranger", .issuer = "foreign"});
  certificates_.issue({.name = "elsewhere", .hosts = "DNS:other.test"});
  certificates_.issue({.name = "old", .days_left = -1});
  const std::string ca = "ca: '" + certificates_.cert("ca") + "'";
  for (const auto& [settings, certificate] :
       std::vector<std::pair<std::string, std::string>>{{ca + ", server_name: other.test", "local"},
                                                        {ca, "elsewhere"},
                                                        {ca, "stranger"},
                                                        {ca, "old"},
                                                        {"", "local"}}) {
    SCOPED_TRACE(testing::Message() << certificate << " with " << settings);
    Scripted stage("tls: {" + settings + "}");
    Ends ends = stage.open(Request{});
    EXPECT_THROW(accept_tls(ends.server, certificates_, certificate), std::runtime_error);
    EXPECT_EQ(verdict(ends.client.read_response()), "502 backend_error");
    EXPECT_TRUE(stage.rouse.logs("certificate"));
  }
}

TEST_F(Tls, ASleepingBackendIsProbedAndServedOverTls) {
  REQUIRE_TOOL(nghttpd_program);
  const Arguments nghttpd{nghttpd_program, "--address=127.0.0.1", "${PORT}",
                          certificates_.key("local"), certificates_.cert("local")};
  const Rouse rouse(one_service(process_driver(nghttpd),
                                "protocol: http2, tls: {ca: '" + certificates_.cert("ca") + "'}"),
                    {.files = {{"page", "hello"}}});
  EXPECT_EQ(rouse.get("/page").body, "hello");
}

}  // namespace
}  // namespace rouse::conformance
