#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

std::string get_with(std::string_view fields) {
  return fmt::format("GET / HTTP/1.1\r\nHost: h\r\n{}\r\n\r\n", fields);
}

// Like IIS: a connection that has carried the secret is that user's from then on.
void serve_logins(FarEnd& backend) {
  answer_with(backend, backend.input.find("secret") != std::string::npos
                           ? ok_response
                           : "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n");
}

TEST(Login, IsNeverLentToAnotherClient) {
  for (const char* fields : {"Authorization: NTLM secret", "authorization: negotiate secret",
                             "Authorization: Basic YQ==\r\nAuthorization: NTLM\tsecret"}) {
    Fixture fixture;
    fixture.serve = serve_logins;
    FarEnd& user = fixture.connect(get_with(fields));
    EXPECT_EQ(verdict_at(user), "200");
    EXPECT_EQ(verdict_at(fixture.connect(get_request)), "401") << fields;
    EXPECT_EQ(verdict_at(fixture.connect_http2(http2_get(1))), "401");
    fixture.close(user);
    EXPECT_TRUE(fixture.backends.at(0).input_ended);
    EXPECT_EQ(verdict_at(fixture.connect(get_request)), "401");
  }
}

TEST(Login, StaysOnItsConnectionAmongSeveralBackendsAndPauses) {
  for (const char* settings : {"", "scale: {limit: 5}"}) {
    Fixture fixture(web_service(settings));
    fixture.set_backends({1, 2, 3});
    fixture.serve = serve_logins;
    FarEnd& user = fixture.connect(get_with("Authorization: NTLM secret"));
    for (int count = 0; count < 5; ++count) {
      fixture.pass(10s);
      fixture.send(user, get_request);
      EXPECT_EQ(verdict_at(user), "200");
    }
    EXPECT_EQ(fixture.backends.size(), 1);
  }
}

TEST(Login, IsNotSharedByTheClientsOfOneProxyConnection) {
  Fixture fixture(web_service() + "trusted_proxies: [10.0.0.1]");
  fixture.serve = serve_logins;
  FarEnd& proxy =
      fixture.connect(get_with("X-Forwarded-For: 1.1.1.1\r\nAuthorization: NTLM secret"));
  fixture.send(proxy, get_with("X-Forwarded-For: 2.2.2.2"));
  EXPECT_EQ(verdict_at(proxy), "401");
  fixture.send(proxy, get_with("X-Forwarded-For: 1.1.1.1"));
  EXPECT_EQ(verdict_at(proxy), "200");
}

TEST(Login, HasAnHttp2ConnectionOfItsOwnToo) {
  Fixture fixture(web_service("protocol: http2"));
  fixture.connect(get_with("Authorization: Negotiate secret"));
  fixture.connect(get_request);
  EXPECT_EQ(fixture.backends.size(), 2);
}

TEST(Login, EndsWithItsBackend) {
  Fixture fixture;
  fixture.serve = serve_logins;
  FarEnd& user = fixture.connect(get_with("Authorization: NTLM secret"));
  fixture.set_backends({2});
  EXPECT_TRUE(fixture.backends.at(0).input_ended);
  fixture.send(user, get_request);
  EXPECT_EQ(verdict_at(user), "401");
}

TEST(Login, OtherSchemesShareConnections) {
  Fixture fixture;
  fixture.serve = serve_logins;
  fixture.connect(get_with("Authorization: Bearer a"));
  fixture.connect(get_with("Authorization: Basic YQ=="));
  EXPECT_EQ(fixture.backends.size(), 1);
}

}  // namespace
}  // namespace rouse::proxy::test
