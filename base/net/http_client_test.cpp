#include "base/net/http_client.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/net/socket.h"
#include "base/testing/clock.h"
#include "base/testing/server.h"

namespace rouse {
namespace {

class HttpClientTest : public testing::Test {
 protected:
  using Exchange = ScriptedServer::Exchange;
  using Error = HttpResponse::Error;

  HttpResponse fetch(const HttpRequest& request) {
    std::optional<HttpResponse> response;
    const auto call = client.send(request, [&](HttpResponse done) { response = std::move(done); });
    EXPECT_FALSE(response);
    EXPECT_TRUE(run_until(loop, [&] { return response.has_value(); }));
    return response.value_or(HttpResponse{});
  }

  Loop loop;
  std::function<void(const Exchange&)> script = [](const Exchange& e) { e.reply(200, "ok"); };
  ScriptedServer server{loop, [this](const Exchange& exchange) { script(exchange); }};
  HttpClient client{loop};
};

TEST_F(HttpClientTest, SendsTheRequestAndKeepsTheConnection) {
  const HttpRequest request{
      .method = "PATCH", .url = server.url() + "/a?b", .headers = {"X-A: 1"}, .body = "{}"};
  EXPECT_EQ(fetch(request).body, "ok");
  EXPECT_EQ(fetch(request).status, 200);
  const Exchange& seen = server.exchanges().back();
  EXPECT_EQ(seen.method + " " + seen.target + " " + seen.body, "PATCH /a?b {}");
  EXPECT_THAT(seen.head, testing::HasSubstr("X-A: 1\r\n"));
  EXPECT_EQ(server.connections(), 1);
}

TEST_F(HttpClientTest, StatusOnlyHangsUpAfterTheFinalHead) {
  script = [](const Exchange& exchange) {
    exchange.write("HTTP/1.1 103 Early Hints\r\n\r\n");
    exchange.write("HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 9\r\n\r\n");
  };
  for (const char* method : {"GET", "HEAD"}) {
    const HttpResponse response =
        fetch({.method = method, .url = server.url(), .status_only = true});
    EXPECT_EQ(response.error, Error::none);
    EXPECT_EQ(response.status, 302);
    EXPECT_TRUE(run_until(loop, [&] { return server.exchanges().back().closed(); }));
  }
  EXPECT_EQ(server.exchanges().size(), 2);
}

TEST_F(HttpClientTest, TellsErrorsApart) {
  const Descriptor bound = open_tcp_socket(Ip::loopback_v4());
  NativeAddress native = SocketAddress{.ip = Ip::loopback_v4()}.native();
  ASSERT_EQ(::bind(bound.get(), native.get(), native.size), 0);
  ASSERT_EQ(::getsockname(bound.get(), native.get(), &native.size), 0);
  const std::string nobody = "http://" + SocketAddress::from_native(native.get()).text();
  EXPECT_EQ(fetch({.url = nobody}).error, Error::refused);

  EXPECT_EQ(fetch({.url = server.url(), .response_limit = 1}).error_text,
            "the response is over 1 bytes");
  EXPECT_EQ(fetch({.url = server.url(), .headers = {"A: b\r\nC: d"}}).error, Error::other);
  script = [](const Exchange& exchange) { exchange.cut(); };
  EXPECT_EQ(fetch({.url = server.url()}).error, Error::other);
  script = [](const Exchange&) {};
  EXPECT_EQ(fetch({.url = server.url(), .timeout = 20ms}).error, Error::timeout);
  EXPECT_EQ(fetch({.url = server.url(), .timeout = 0s}).error, Error::timeout);
}

TEST_F(HttpClientTest, ReadsRetryAfter) {
  script = [](const Exchange& exchange) { exchange.reply(429, "", "Retry-After: 3\r\n"); };
  EXPECT_EQ(fetch({.url = server.url()}).retry_after, 3s);
}

TEST_F(HttpClientTest, UsesProxyVariablesOnlyIfAsked) {
  const auto proxy = std::make_unique<ScriptedServer>(
      loop, [](const Exchange& exchange) { exchange.reply(200, "proxied"); });
  // NOLINTBEGIN(concurrency-mt-unsafe): libcurl reads the environment, and this test has one
  // thread.
  ::setenv("http_proxy", proxy->url().c_str(), 1);
  ::setenv("no_proxy", "elsewhere.test", 1);
  EXPECT_EQ(fetch({.url = server.url()}).body, "ok");
  EXPECT_EQ(fetch({.url = server.url(), .proxy_from_environment = true}).body, "proxied");
  ::unsetenv("http_proxy");
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_EQ(fetch({.url = server.url(), .proxy = proxy->url()}).body, "proxied");
}

TEST_F(HttpClientTest, StreamsUntilACallbackDestroysItsOwnCall) {
  script = [](const Exchange& exchange) { exchange.begin_stream(); };
  std::vector<std::string> pieces;
  HttpClient::Call call;
  call = client.send(
      {.url = server.url()}, [](const HttpResponse&) { ADD_FAILURE() << "it was cancelled"; },
      [&](std::string_view piece) {
        if (piece == "last") {
          call = {};
        }
        pieces.emplace_back(piece);
      });
  ASSERT_TRUE(run_until(loop, [&] { return !pieces.empty(); }));
  server.exchanges().back().write("4\r\nlast\r\n0\r\n\r\n");
  ASSERT_TRUE(run_until(loop, [&] { return pieces.size() == 2; }));
  EXPECT_THAT(pieces, testing::ElementsAre("", "last"));
}

// All of it arrives at once, and nothing after it. libcurl's usual buffer ends in the second frame.
class HttpClientHttp2Test : public HttpClientTest {
 protected:
  static std::string frame(char type, char flags, char stream, const std::string& payload = "") {
    const auto byte = [&payload](int shift) { return static_cast<char>(payload.size() >> shift); };
    return std::string{byte(16), byte(8), byte(0), type, flags, 0, 0, 0, stream} + payload;
  }
  static std::string data(char flags = 0) { return frame(0, flags, 1, std::string(10'000, 'x')); }

  HttpRequest answered_by(const std::string& frames) {
    script = [frames](const Exchange& exchange) {
      exchange.write(frame(4, 0, 0) + frame(1, 4, 1, "\x88") + frames);  // SETTINGS, and 200.
    };
    return {.url = server.url(), .own_connection = true, .http2 = true};
  }
};

TEST_F(HttpClientHttp2Test, StreamsAllOfABurst) {
  size_t received = 0;
  const auto call = client.send(
      answered_by(data() + data() + data()), [](const HttpResponse&) {},
      [&received](std::string_view piece) { received += piece.size(); });
  EXPECT_TRUE(run_until(loop, [&received] { return received == 30'000; })) << received;
}

TEST_F(HttpClientHttp2Test, SeesTheEndOfAResponseInItsLastData) {
  EXPECT_EQ(fetch(answered_by(data() + data(1))).body.size(), 20'000);
}

}  // namespace
}  // namespace rouse
