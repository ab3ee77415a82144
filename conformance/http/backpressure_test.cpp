// A slow reader slows the sender down, and costs rouse no memory.

#include <filesystem>
#include <future>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// Sends until the sender is stalled, and the rest once `release` has let the receiver read.
void send_against_pressure(Connection& sender, std::string_view bytes,
                           const std::function<void()>& release) {
  const size_t taken = sender.send_until_stalled(bytes, 3 * a_moment);
  EXPECT_LT(taken, bytes.size() / 2) << "far more than the sockets' own buffers hold";
  auto rest = std::async(std::launch::async, [&] { return sender.send(bytes.substr(taken)); });
  release();
  EXPECT_TRUE(rest.get());
}

void expect_pattern(Connection& receiver, size_t size) {
  size_t offset = 0;
  for (std::string piece; !(piece = receiver.read_piece()).empty(); offset += piece.size()) {
    ASSERT_TRUE(piece == pattern(piece.size(), offset)) << "after " << offset << " bytes";
  }
  EXPECT_EQ(offset, size);
  EXPECT_TRUE(receiver.complete());
}

class Backpressure : public testing::TestWithParam<Fields> {
 protected:
  static constexpr size_t size = 100 * mebibyte;
};

TEST_P(Backpressure, ReachesTheBackendFromASlowClient) {
  Scripted stage("", "", without_quarantine());
  Ends ends = stage.ask();
  const size_t before = stage.rouse.peak_memory();
  send_against_pressure(ends.server,
                        to_http1(Response{.headers = GetParam(), .body = pattern(size)}), [&] {
                          ends.client.read_response_head();
                          expect_pattern(ends.client, size);
                        });
  EXPECT_LT(stage.rouse.peak_memory(), before + flat_memory);
}

TEST_P(Backpressure, ReachesTheClientFromASlowBackend) {
  const std::string upload =
      to_http1(Request{.method = "PUT", .headers = GetParam(), .body = pattern(size)});
  Scripted stage("", "", without_quarantine());
  Connection client = stage.rouse.connect();
  const size_t before = stage.rouse.peak_memory();
  send_against_pressure(client, upload, [&] {
    Connection server = stage.backend.accept();
    server.read_request_head();
    expect_pattern(server, size);
  });
  EXPECT_LT(stage.rouse.peak_memory(), before + flat_memory);
}

TEST_P(Backpressure, PacesAnUploadDuringAWake) {
  const Request upload{.method = "POST", .headers = GetParam(), .body = pattern(size)};
  const std::string bytes = to_http1(upload);
  const Gated stage("", "", without_quarantine());
  // The code of a first wake takes memory of its own, most of all under a sanitizer.
  stage.open_gate();
  ASSERT_EQ(stage.rouse.admin({.method = "POST", .target = "/v1/services/web/wake"}).status, 200);
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  ASSERT_EQ(stage.rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 200);
  ASSERT_TRUE(stage.rouse.becomes("asleep"));
  std::filesystem::remove(stage.rouse.folder().path() / "gate");

  Connection client = stage.rouse.connect();
  const size_t before = stage.rouse.peak_memory();
  send_against_pressure(client, bytes, [&] {
    EXPECT_TRUE(stage.rouse.holds(1));
    stage.open_gate();
  });
  EXPECT_EQ(verdict(client.read_response()), "200");
  EXPECT_EQ(stage.journal.wait_for("request").body, Digest::of(upload.body));
  EXPECT_LT(stage.rouse.peak_memory(), before + flat_memory);
}

INSTANTIATE_TEST_SUITE_P(Bodies, Backpressure,
                         testing::Values(Fields{}, Fields{{"Transfer-Encoding", "chunked"}}),
                         [](const auto& row) { return row.param.empty() ? "Sized" : "Chunked"; });

// What follows each body is already waiting behind it, so one byte too many or too few shows.
TEST(LargeBodies, EndExactlyWhereTheyShouldOnKeptConnections) {
  const std::vector<size_t> sizes{20 * mebibyte + 1, 65536, 1, 300'007, 0, 4 * mebibyte - 1};
  std::string requests;
  for (const size_t size : sizes) {
    requests += to_http1(Request{.method = "PUT", .body = pattern(size)});
  }
  Scripted stage("timeouts: {backend_keepalive: 1m}");
  Connection client = stage.rouse.connect();
  auto backend = std::async(std::launch::async, [&] {
    Connection server = stage.backend.accept();
    for (const size_t size : sizes) {
      server.read_request_head();
      std::this_thread::sleep_for(a_moment / 2);
      expect_pattern(server, size);
      server.send(Response{.body = pattern(size)});
    }
  });
  auto sender = std::async(std::launch::async, [&] { client.send(requests); });
  for (const size_t size : sizes) {
    EXPECT_EQ(verdict(client.read_response_head()), "200");
    std::this_thread::sleep_for(a_moment / 2);
    expect_pattern(client, size);
  }
  sender.get();
  backend.get();
}

TEST(LargeBodies, ThatAreCutLeaveNothingForTheNextResponse) {
  Scripted stage("", "workers: 1");
  {
    Ends left = stage.ask();
    left.server.send_until_stalled(to_http1(Response{.body = std::string(32 * mebibyte, '!')}),
                                   a_moment);
    left.client.reset();
    EXPECT_TRUE(stage.rouse.carries(0));
  }
  Ends ends = stage.ask();
  auto backend = std::async(std::launch::async, [&] {
    const std::string whole = to_http1(Response{.body = pattern(2 * mebibyte)});
    ends.server.send(whole.substr(0, whole.size() - 1));
    ends.server.close();
  });
  const Response response = ends.client.read_response();
  EXPECT_FALSE(response.complete);
  EXPECT_TRUE(response.body == pattern(response.body.size()));
  backend.get();
}

std::string repeated_to(size_t size, const std::string& message) {
  std::string run;
  while (run.size() < size) {
    run += message;
  }
  return run;
}

TEST(UnreadOutput, StopsAClientThatPipelines) {
  const std::string run =
      repeated_to(100 * mebibyte, to_http1(Request{.target = "/" + pattern(99)}));
  const Scripted stage("routes: [{host: b.test}]", "", without_quarantine());
  Connection client = stage.rouse.connect();
  const size_t before = stage.rouse.peak_memory();
  EXPECT_LT(client.send_until_stalled(run, 3 * a_moment), run.size() / 2);
  EXPECT_LT(stage.rouse.peak_memory(), before + flat_memory);
}

TEST(UnreadOutput, StopsABackendThatSendsInterimResponses) {
  const std::string run = repeated_to(
      100 * mebibyte, to_http1(Response{.status = 103, .headers = {{"Link", pattern(4000)}}}));
  Scripted stage("", "", without_quarantine());
  Ends ends = stage.ask();
  const size_t before = stage.rouse.peak_memory();
  EXPECT_LT(ends.server.send_until_stalled(run, 3 * a_moment), run.size() / 2);
  EXPECT_LT(stage.rouse.peak_memory(), before + flat_memory);
}

}  // namespace
}  // namespace rouse::conformance
