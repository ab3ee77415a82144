// The kernel takes megabytes for a slow reader and then asks for nothing for long. No timeout may
// take that for silence.

#include <csignal>
#include <future>

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// At this pace the kernel asks for more about every two seconds.
constexpr size_t sip = size_t{32} << 10;
constexpr Duration between_sips = 50ms;
constexpr Duration slow_spell = 2500ms;

// `read` takes at least as many bytes as it is told to, unless they end.
void sip_slowly(const std::function<void(size_t)>& read) {
  for (const Instant end = now() + slow_spell; now() < end;) {
    read(sip);
    std::this_thread::sleep_for(between_sips);
  }
}

// The size of a body whose head has been read.
size_t read_body_slowly(Connection& reader) {
  size_t size = 0;
  sip_slowly([&](size_t /*least*/) { size += reader.read_piece().size(); });
  return size + reader.read_body().size();
}

size_t download_over_http1(const Rouse& rouse, const Request& request) {
  Connection client = rouse.connect();
  client.shrink_receive_buffer();
  client.send(request);
  client.read_response_head();
  return read_body_slowly(client);
}

size_t download_over_http2(const Rouse& rouse, const Request& request) {
  Http2 client(rouse.connect());
  client.connection().shrink_receive_buffer();
  const StreamId id = client.send(request);
  const auto arrived = [&] { return client.stream(id).body.size(); };
  sip_slowly([&](size_t least) {
    const size_t enough = arrived() + least;
    client.read_until([&] { return arrived() >= enough || client.stream(id).ended; });
  });
  return client.read_response(id).body.size();
}

// Which timer a download meets depends on how much of it fits into the kernel.
void expect_downloads_of_every_size(const Rouse& rouse, const Fields& headers,
                                    size_t (*download)(const Rouse&, const Request&)) {
  std::map<size_t, std::future<size_t>> downloads;
  for (size_t size = 2 * mebibyte; size <= 7 * mebibyte; size += mebibyte / 2) {
    const Request request{.target = fmt::format("/bytes?count={}", size), .headers = headers};
    downloads[size] = std::async(std::launch::async, download, std::cref(rouse), request);
  }
  for (auto& [size, arrived] : downloads) {
    EXPECT_EQ(arrived.get(), size);
  }
}

constexpr const char* impatient_service = "timeouts: {stream_idle: 1s}";
constexpr const char* impatient_listener = "timeouts: {client_idle: 1s}\n";

TEST(SlowReader, GetsAllOfADownloadOnAKeptConnection) {
  const Served stage(impatient_service, impatient_listener);
  expect_downloads_of_every_size(stage.rouse, {}, download_over_http1);
}

TEST(SlowReader, GetsAllOfADownloadThatEndsItsConnection) {
  const Served stage(impatient_service, impatient_listener);
  expect_downloads_of_every_size(stage.rouse, {{"Connection", "close"}}, download_over_http1);
}

TEST(SlowReader, GetsAllOfADownloadOverHttp2) {
  const Served stage(impatient_service, impatient_listener);
  expect_downloads_of_every_size(stage.rouse, {}, download_over_http2);
}

TEST(SlowReader, GetsAllOfADownloadThroughATunnel) {
  const Served stage(impatient_service, impatient_listener + one_listener("tcp: web"));
  expect_downloads_of_every_size(stage.rouse, {{"Connection", "close"}}, download_over_http1);
}

TEST(SlowReader, ThatIsABackendGetsAllOfAnUpload) {
  Scripted stage("timeouts: {stream_idle: 1s, first_byte: 1s}");
  const Request upload{.method = "PUT", .body = pattern(8 * mebibyte)};
  Connection client = stage.rouse.connect();
  auto response = std::async(std::launch::async, [&] { return client.fetch(upload); });
  Connection server = stage.backend.accept();
  server.shrink_receive_buffer();
  server.read_request_head();
  EXPECT_EQ(read_body_slowly(server), upload.body.size());
  server.send(Response{});
  EXPECT_EQ(response.get().status, 200);
}

// A pod's network ends with it.
TEST(SlowReader, DelaysTheExitUntilTheKernelHasSentItsResponse) {
  Served stage("", "timeouts: {drain: 1h}");
  Connection client = stage.rouse.connect();
  client.shrink_receive_buffer();
  client.send(Request{.target = fmt::format("/bytes?count={}", mebibyte)});
  client.read_response_head();
  stage.rouse.signal(SIGTERM);
  EXPECT_TRUE(throughout(1s, [&] { return is_alive(stage.rouse.pid()); }));
  EXPECT_EQ(client.read_body().size(), mebibyte);
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(SlowReader, ThatSpeaksLongAfterTheLastGoawayGetsAllOfItsResponse) {
  Served stage("", "timeouts: {drain: 1h}");
  Http2 client(stage.rouse.connect());
  const StreamId id = client.send({.target = fmt::format("/bytes?count={}", mebibyte)});
  ASSERT_TRUE(client.read_until([&] { return !client.stream(id).heads.empty(); }));
  stage.rouse.signal(SIGTERM);
  std::this_thread::sleep_for(3s);  // Longer than rouse lingers for input.
  client.connection().send(frame(NGHTTP2_PING, 0, 0, "8 bytes."));
  EXPECT_EQ(client.read_response(id).body.size(), mebibyte);
  client.connection().close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

// RFC 9113, 6.8: the client may send it again elsewhere.
TEST(SlowReader, HasNoRequestForwardedThatAWaitingGoawayCallsUnprocessed) {
  Gated stage("", "timeouts: {drain: 1h}");
  stage.open_gate();
  Http2 client(stage.rouse.connect());
  const StreamId download = client.send({.target = fmt::format("/bytes?count={}", 16 * mebibyte)});
  ASSERT_TRUE(client.read_until([&] { return !client.stream(download).heads.empty(); }));
  std::this_thread::sleep_for(3 * a_moment);
  stage.rouse.signal(SIGTERM);
  std::this_thread::sleep_for(1s);
  const StreamId late = client.send(numbered(0));
  std::this_thread::sleep_for(a_moment);
  EXPECT_EQ(client.read_response(download).body.size(), 16 * mebibyte);
  EXPECT_FALSE(client.read_until([] { return false; }));
  const bool processed = client.goaway().value_or(Http2::Goaway{}).last == late;
  EXPECT_EQ(stage.journal.count("request"), processed ? 2U : 1U);
  client.connection().close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(SlowReader, ThatStopsIsStillEnded) {
  const Served stage(impatient_service);
  Connection client = stage.rouse.send({.target = "/bytes?count=1000000000"});
  client.read_response_head();
  EXPECT_TRUE(stage.rouse.carries(0));
  client.read_body();
  EXPECT_FALSE(client.complete());
}

}  // namespace
}  // namespace rouse::conformance
