#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

TEST(BrokenBackend, AMalformedHeadGives502) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  for (const std::string& answer : std::vector<std::string>{
           "SSH-2.0-OpenSSH\r\n",
           "HTTP/1.1 20 OK\r\n\r\n",
           "HTTP/1.1 2000 OK\r\n\r\n",
           "HTTP/1.1 099 Low\r\n\r\n",
           "HTTP/7.1 200 OK\r\n\r\n",
           "HTTP/1.1 101 Unasked\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
           ok + "no colon\r\n\r\n",
           ok + "X-A : 1\r\n\r\n",
           ok + "X-A: 1\r2\r\n\r\n",
           ok + "X-A: 1\r\n folded\r\n\r\n",
           ok + "Content-Length: -1\r\n\r\n",
           ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
           ok + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
           ok + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
           "HTTP/1.1 200 O\rK\r\n\r\n",
           "HTTP/1.1 200 OK\r\rContent-Length: 0\r\n\r\n",
           ok + "X-A: 1" + '\0' + "\r\n\r\n",
           ok + "Transfer-Encoding: \vchunked\r\n\r\n0\r\n\r\n",
           "HTTP/1.1 200 OK\nContent-Length: 5\nTransfer-Encoding: chunked\n\n0\n\n",
           ok + " X-A: 1\r\n\r\n",
           ok + "Content-Length: 1, 2\r\n\r\nab",
           ok + "Content-Length: 18446744073709551617\r\n\r\na",
           ok + "Transfer-Encoding: chunked, chunked\r\n\r\n0\r\n\r\n",
           "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
           ok + "X-Endless: " + pattern(300'000)}) {
    SCOPED_TRACE(answer.substr(0, 80));
    Scripted stage;
    Ends ends = stage.ask();
    ends.server.send(answer);
    EXPECT_EQ(verdict(ends.client.read_response()), "502 backend_error");
    EXPECT_TRUE(ends.server.ends());
  }
}

TEST(BrokenBackend, AnEndBeforeTheHeadsEndGives502) {
  for (const char* answer : {"", "HTTP/1.1 200", "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"}) {
    for (const auto end : {&Connection::close, &Connection::reset}) {
      Scripted stage;
      Ends ends = stage.ask();
      ends.server.send(answer);
      (ends.server.*end)();
      EXPECT_EQ(verdict(ends.client.read_response()), "502 backend_error") << answer;
    }
  }
}

TEST(BrokenBackend, AnInterimResponseLeavesRoomFor502) {
  Scripted stage;
  Ends ends = stage.ask();
  ends.server.send(Response{.status = 103});
  EXPECT_EQ(ends.client.read_response().status, 103);
  ends.server.close();
  EXPECT_EQ(verdict(ends.client.read_response()), "502 backend_error");
}

TEST(BrokenBackend, ACutResponseNeverLooksComplete) {
  struct Cut {
    std::string start;
    std::string rest;
    void (Connection::*end)() = &Connection::close;
  };
  const std::string chunked = "Transfer-Encoding: chunked\r\n\r\n" + chunk("a");
  for (const auto& [start, rest, end] :
       std::vector<Cut>{{"Content-Length: 3\r\n\r\na", "b"},
                        {"Content-Length: 3\r\n\r\na", "", &Connection::reset},
                        {"\r\na", "", &Connection::reset},
                        {chunked, ""},
                        {chunked, "5\r\nab"},
                        {chunked, "0\r\n"},
                        {chunked, "0\r\nX-Sum: 1\r\n"},
                        {chunked, "10000000000000001\r\nb\r\n0\r\n\r\n"},
                        {chunked, "zz\r\n0\r\n\r\n"}}) {
    SCOPED_TRACE(start + rest);
    Scripted stage;
    Ends ends = stage.ask();
    ends.server.send("HTTP/1.1 200 OK\r\n" + start);
    EXPECT_EQ(ends.client.read_response_head().status, 200);
    EXPECT_EQ(ends.client.read_piece(), "a");
    ends.server.send(rest);
    (ends.server.*end)();
    ends.client.read_body();
    EXPECT_FALSE(ends.client.complete());
  }
}

TEST(BrokenBackend, ACrashGives502AndALaterRequestANewProcess) {
  const Gated stage;
  stage.open_gate();
  EXPECT_EQ(verdict(stage.rouse.fetch({.method = "POST", .target = "/crash"})),
            "502 backend_error");
  const pid_t crashed = stage.journal.wait_for("start").pid;
  ASSERT_TRUE(eventually([&] { return !is_alive(crashed); }));
  EXPECT_EQ(stage.rouse.fetch(numbered(1)).body, numbered(1).body);
  EXPECT_EQ(stage.journal.count("start"), 2U);
}

std::string upload_head(size_t length) {
  return fmt::format("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n", length);
}

TEST(EarlyResponse, ReachesAClientThatIsStillSending) {
  Scripted stage;
  Ends ends = stage.open(upload_head(1000) + "start");
  ends.server.read_request_head();
  ends.server.send(Response{.status = 413, .body = "too large"});
  const Response response = ends.client.read_response();
  EXPECT_EQ(verdict(response), "413");
  EXPECT_EQ(response.body, "too large");
}

// Many clients read nothing until they have sent everything.
TEST(EarlyResponse, BeatsAnUploadThatTheBackendCutsOff) {
  const std::string body = pattern(size_t{32} << 20);
  Scripted stage;
  Ends ends = stage.open(upload_head(body.size()));
  ends.server.read_request_head();
  const size_t sent = ends.client.send_until_stalled(body, a_moment);
  ends.server.send(Response{.status = 413, .body = "too large"});
  ends.server.close();
  EXPECT_TRUE(ends.client.send(std::string_view(body).substr(sent)));
  const Response response = ends.client.read_response();
  EXPECT_EQ(verdict(response), "413");
  EXPECT_EQ(response.body, "too large");
}

TEST(EarlyResponse, TheRestOfTheUploadNeverBecomesARequest) {
  const std::string rest = to_http1(Request{.target = "/inner"});
  Scripted stage;
  Ends ends = stage.open(upload_head(rest.size()));
  ends.server.read_request_head();
  ends.server.send(Response{.status = 403});
  EXPECT_EQ(ends.client.read_response().status, 403);
  ends.client.send(rest);
  EXPECT_EQ(ends.server.read_to_end(), "");
  EXPECT_TRUE(stage.backend.undisturbed_for(a_moment));
}

}  // namespace
}  // namespace rouse::conformance
