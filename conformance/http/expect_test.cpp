// Expect: 100-continue. Other interim responses are in the forwarding table.

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

constexpr std::string_view expecting_head =
    "PUT /echo HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n";

TEST(Expect, TheBackendDecidesWhetherTheBodyComes) {
  Scripted stage;
  Ends ends = stage.open(expecting_head);
  EXPECT_EQ(ends.server.read_request_head().headers.get("Expect"), "100-continue");
  EXPECT_TRUE(ends.client.silent_for(a_moment));
  ends.server.send(Response{.status = 100});
  EXPECT_EQ(ends.client.read_response().status, 100);
  ends.client.send("body");
  EXPECT_EQ(ends.server.read_body(), "body");
  ends.server.send(Response{.status = 201});
  EXPECT_EQ(ends.client.read_response().status, 201);
}

TEST(Expect, AClientNeedNotWait) {
  Scripted stage;
  Ends ends = stage.open(std::string(expecting_head) + "body");
  EXPECT_EQ(ends.server.read_request().body, "body");
  ends.server.send(Response{.status = 201});
  EXPECT_EQ(ends.client.read_response().status, 201);
}

// The client may or may not send the body now, so neither connection has a known next byte.
TEST(Expect, ARefusalByTheBackendEndsBothConnections) {
  Scripted stage;
  Ends ends = stage.open(expecting_head);
  ends.server.read_request_head();
  ends.server.send(Response{.status = 417, .body = "no"});
  const Response response = ends.client.read_response();
  EXPECT_EQ(verdict(response), "417");
  EXPECT_EQ(response.body, "no");
  EXPECT_EQ(response.headers.get("Connection"), "close");
  EXPECT_TRUE(ends.server.ends());
}

TEST(Expect, ARefusalByRouseComesWithoutTheBody) {
  const Served stage("routes: [{host: b.test}]");
  Connection client = stage.rouse.connect();
  client.send(expecting_head);
  const Response response = client.read_response();
  EXPECT_EQ(verdict(response), "404 no_route");
  EXPECT_EQ(response.headers.get("Connection"), "close");
}

TEST(Expect, WakesTheServiceBeforeAnyBodyHasCome) {
  const Gated stage;
  Connection client = stage.rouse.connect();
  client.send(expecting_head);
  stage.journal.wait_for("start");
  stage.open_gate();
  EXPECT_EQ(client.read_response().status, 100);
  client.send("body");
  const Response response = client.read_response();
  EXPECT_EQ(response.body, "body");
  EXPECT_TRUE(response.headers.has("Server-Timing"));
}

}  // namespace
}  // namespace rouse::conformance
