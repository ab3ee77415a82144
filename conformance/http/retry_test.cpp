// When a request is sent a second time, and when it must not be.

#include <csignal>
#include <future>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// The backend connection has served a request, and is in the pool.
class Retry : public testing::Test {
 protected:
  Retry() {
    ends_.server.send(Response{});
    ends_.client.read_response();
  }

  // The backend reads the request, says so much, and closes.
  void drop(const Request& request, std::string_view last_words = "") {
    auto sending = std::async(std::launch::async, [&] { ends_.client.send(request); });
    EXPECT_TRUE(ends_.server.read_request().complete);
    sending.get();
    ends_.server.send(last_words);
    ends_.server.close();
  }

  void expect_repeated(const Request& request) {
    ends_.server = stage_.backend.accept();
    const Request again = ends_.server.read_request();
    EXPECT_EQ(again.method, request.method);
    EXPECT_EQ(again.body, request.body);
    EXPECT_EQ(again.trailers, request.trailers);
    EXPECT_EQ(again.headers.get("X-Forwarded-For"), "127.0.0.1");
  }

  void expect_given_up() {
    EXPECT_EQ(verdict(ends_.client.read_response()), "502 backend_error");
    EXPECT_TRUE(stage_.backend.undisturbed_for(0s));
  }

  Scripted stage_{"timeouts: {backend_keepalive: 1m}"};
  Ends ends_ = stage_.ask();
};

TEST_F(Retry, RepeatsAnIdempotentRequestOnAReusedConnection) {
  for (const Request& request :
       std::vector<Request>{{.method = "GET"},
                            {.method = "HEAD"},
                            {.method = "OPTIONS"},
                            {.method = "DELETE"},
                            {.method = "PUT", .body = pattern(10000)},
                            {.method = "PUT", .body = "a", .trailers = {{"X-Sum", "1"}}}}) {
    SCOPED_TRACE(request.method);
    drop(request);
    expect_repeated(request);
    ends_.server.send(Response{.status = 202});
    const Response response = ends_.client.read_response(request.method);
    EXPECT_EQ(verdict(response), "202");
    EXPECT_FALSE(response.headers.has("Server-Timing"));
  }
}

TEST_F(Retry, RepeatsOnlyOnce) {
  drop({});
  expect_repeated({});
  ends_.server.close();
  expect_given_up();
}

TEST_F(Retry, NeverRepeatsAPost) {
  drop({.method = "POST"});
  expect_given_up();
}

// The POST's turn comes while rouse reads the response, with the close still behind that.
TEST_F(Retry, SendsNoPostOnAConnectionThatTheBackendHasClosed) {
  ends_.client.send(std::string("GET / HTTP/1.1\r\nHost: a\r\n\r\n") +
                    "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\nx");
  ends_.server.read_request();
  stage_.rouse.signal(SIGSTOP);
  ends_.server.send(Response{});
  ends_.server.close();
  stage_.rouse.signal(SIGCONT);
  EXPECT_EQ(verdict(ends_.client.read_response()), "200");
  expect_repeated({.method = "POST", .body = "x"});
}

TEST_F(Retry, NeverRepeatsAPatch) {
  drop({.method = "PATCH", .body = "a"});
  expect_given_up();
}

TEST_F(Retry, NeverRepeatsABodyThatIsNoLongerBuffered) {
  drop({.method = "PUT", .body = pattern(1'000'000)});
  expect_given_up();
}

TEST_F(Retry, NeverRepeatsAfterAByteOfResponse) {
  drop({}, "H");
  expect_given_up();
}

TEST_F(Retry, NeverRepeatsAfterAnInterimResponse) {
  drop({}, to_http1(Response{.status = 102}));
  EXPECT_EQ(ends_.client.read_response().status, 102);
  expect_given_up();
}

TEST(FreshConnection, IsNeverRetried) {
  Scripted stage;
  Ends ends = stage.ask();
  ends.server.close();
  EXPECT_EQ(verdict(ends.client.read_response()), "502 backend_error");
  EXPECT_TRUE(stage.backend.undisturbed_for(0s));
}

TEST(FreshConnection, ThatIsRefusedLeavesEvenAPostWaiting) {
  ScriptedBackend backend(ScriptedBackend::Start::refusing);
  const Rouse rouse(one_service(backend.driver(), "timeouts: {connect: 1m}"));
  Connection client = rouse.send(numbered(1));
  ASSERT_TRUE(client.silent_for(a_moment));
  backend.listen();
  Connection server = backend.accept();
  EXPECT_EQ(server.read_request().body, numbered(1).body);
  server.send(Response{});
  const Response response = client.read_response();
  EXPECT_EQ(verdict(response), "200");
  EXPECT_FALSE(response.headers.has("Server-Timing"));
}

}  // namespace
}  // namespace rouse::conformance
