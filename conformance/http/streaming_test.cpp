// Bodies in motion, and exchanges that end early, whichever protocol each side speaks.
// Not for ThreadSanitizer: one worker serves one connection.

#include <atomic>
#include <future>
#include <random>

#include "conformance/support/harness/pairs.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// Whatever has come of a body once it has that size, or has ended.
std::string read_at_least(Party& receiver, size_t size) {
  std::string body;
  for (std::string piece; body.size() < size && !(piece = receiver.read_piece()).empty();) {
    body += piece;
  }
  return body;
}

void expect_to_pass(Party& sender, Party& receiver, const std::string& piece) {
  sender.send_piece(piece);
  EXPECT_EQ(read_at_least(receiver, piece.size()), piece);
}

void expect_end(Party& receiver, bool complete) {
  EXPECT_EQ(receiver.read_piece(), "");
  EXPECT_EQ(receiver.complete(), complete);
}

class Streaming : public testing::TestWithParam<ProtocolPair> {
 protected:
  // Forwards the head of a request, from a new client over a new backend connection.
  void open_exchange(const Request& request = {}) {
    client_ = wiring_.connect(rouse_);
    if (request.method == "GET") {
      client_->send(request);
    } else {
      client_->begin(request);
    }
    server_ = wiring_.accept(backend_);
    server_->read_request_head();
  }

  void begin_response(const Response& response = {}) {
    server_->begin(response);
    EXPECT_EQ(verdict(client_->read_response_head()), "200");
  }

  // The receiver reads only once the sender is stalled.
  void expect_backpressure(Party& sender, Party& receiver) {
    constexpr size_t size = 48 * mebibyte;
    constexpr size_t step = 65536;
    const size_t before = rouse_.peak_memory();
    std::atomic<size_t> sent = 0;
    auto sending = std::async(std::launch::async, [&] {
      for (; sent < size; sent += step) {
        sender.send_piece(pattern(step, sent));
      }
      sender.finish();
    });
    EXPECT_TRUE(eventually([&] {
      return throughout(2 * a_moment, [&sent, earlier = sent.load()] { return sent == earlier; });
    }));
    EXPECT_LT(sent, size);
    size_t offset = 0;
    for (std::string piece; !(piece = receiver.read_piece()).empty(); offset += piece.size()) {
      ASSERT_TRUE(piece == pattern(piece.size(), offset)) << "after " << offset << " bytes";
    }
    sending.get();
    EXPECT_EQ(offset, size);
    EXPECT_LT(rouse_.peak_memory(), before + flat_memory);
  }

  Wiring wiring_{GetParam()};
  ScriptedBackend backend_;
  Rouse rouse_{one_service(backend_.driver(), "", wiring_.settings()), without_quarantine()};
  std::unique_ptr<Party> client_;
  std::unique_ptr<Party> server_;
};

TEST_P(Streaming, ServerSentEventsArriveOneByOne) {
  open_exchange();
  begin_response({.headers = {{"Content-Type", "text/event-stream"}}});
  for (int i = 0; i < 5; ++i) {
    expect_to_pass(*server_, *client_, fmt::format("data: {}\n\n", i));
  }
  EXPECT_EQ(rouse_.service().in_flight, 1);
  server_->finish();
  expect_end(*client_, true);
  EXPECT_TRUE(rouse_.carries(0));
}

// Some clients hand a chunk over only once the line break after it has come.
TEST(StreamingOverTls, ALargeEventArrivesWithTheEndOfItsChunk) {
  const Wiring wiring({.tls = true});
  ScriptedBackend backend;
  const Rouse rouse(one_service(backend.driver(), "", wiring.settings()));
  const auto client = wiring.connect(rouse);
  client->send(Request{});
  const auto server = wiring.accept(backend);
  server->read_request_head();
  server->begin(Response{});
  server->send_piece(std::string(40000, 'x') + "!");
  EXPECT_NO_THROW({
    for (std::string bytes; !bytes.ends_with("!\r\n");) {
      const std::string more = client->connection().read_some();
      ASSERT_NE(more, "");
      bytes += more;
    }
  });
}

TEST_P(Streaming, BothBodiesMoveAtOnce) {
  open_exchange({.method = "POST"});
  begin_response();
  for (int i = 0; i < 3; ++i) {
    expect_to_pass(*client_, *server_, "up");
    expect_to_pass(*server_, *client_, "down");
  }
  client_->finish();
  expect_end(*server_, true);
  server_->finish();
  expect_end(*client_, true);
}

TEST_P(Streaming, ContinueReachesAClientThatWaitsForIt) {
  open_exchange({.method = "PUT", .headers = {{"Expect", "100-continue"}}});
  server_->send(Response{.status = 100});
  EXPECT_EQ(client_->read_response("PUT").status, 100);
  expect_to_pass(*client_, *server_, "body");
}

TEST_P(Streaming, AnEarlyResponseReachesAClientThatIsStillSending) {
  open_exchange({.method = "PUT"});
  expect_to_pass(*client_, *server_, "the start");
  server_->send(Response{.status = 413, .body = "too large"});
  const Response response = client_->read_response("PUT");
  EXPECT_EQ(verdict(response), "413");
  EXPECT_EQ(response.body, "too large");
  EXPECT_TRUE(response.complete);
}

TEST_P(Streaming, AnUploadGoesOnAfterAnEarlySuccess) {
  open_exchange({.method = "PUT"});
  expect_to_pass(*client_, *server_, "the start");
  server_->send(Response{.status = 202});
  EXPECT_EQ(client_->read_response("PUT").status, 202);
  expect_to_pass(*client_, *server_, "the rest");
  client_->finish();
  expect_end(*server_, true);
}

TEST_P(Streaming, InterimResponsesAreBoundedWhereTheyCannotBePaced) {
  open_exchange();
  for (int i = 0; i < 50; ++i) {
    server_->send(Response{.status = 103});
  }
  server_->send(Response{.body = "done"});
  int interim = 0;
  while (client_->read_response("GET").status == 103) {
    ++interim;
  }
  EXPECT_EQ(interim, GetParam().http2_client || GetParam().http2_backend ? 32 : 50);
}

TEST_P(Streaming, ACutResponseNeverLooksComplete) {
  for (const Fields& framing : {Fields{}, Fields{{"Content-Length", "6"}}}) {
    for (const bool cancels : {false, true}) {
      SCOPED_TRACE(testing::Message() << framing.size() << " lengths, cancels: " << cancels);
      open_exchange();
      begin_response({.headers = framing});
      expect_to_pass(*server_, *client_, "start");
      if (cancels) {
        server_->cancel();
      } else {
        server_->connection().half_close();
      }
      expect_end(*client_, false);
      // Otherwise the next exchange could take this connection.
      if (cancels && GetParam().http2_backend) {
        server_->connection().half_close();
        server_->connection().read_to_end();
      }
    }
  }
  EXPECT_TRUE(rouse_.carries(0));
}

TEST_P(Streaming, ACutUploadNeverLooksComplete) {
  open_exchange({.method = "POST"});
  expect_to_pass(*client_, *server_, "start");
  client_->cancel();
  expect_end(*server_, false);
  EXPECT_TRUE(rouse_.carries(0));
}

TEST_P(Streaming, AClientThatCancelsStopsTheBackend) {
  open_exchange();
  client_->cancel();
  EXPECT_TRUE(server_->is_cancelled());
  EXPECT_TRUE(rouse_.carries(0));
}

TEST_P(Streaming, AClientThatVanishesInMidResponseStopsTheBackend) {
  open_exchange();
  begin_response();
  client_->connection().reset();
  EXPECT_TRUE(server_->is_cancelled());
  EXPECT_TRUE(rouse_.carries(0));
}

TEST_P(Streaming, ABackendThatCancelsBeforeItsHeadGives502) {
  open_exchange({.method = "POST"});
  server_->cancel();
  EXPECT_EQ(verdict(client_->read_response("POST")), "502 backend_error");
}

TEST_P(Streaming, ASlowClientSlowsTheBackend) {
  open_exchange();
  begin_response();
  expect_backpressure(*server_, *client_);
}

TEST_P(Streaming, ASlowBackendSlowsTheClient) {
  open_exchange({.method = "PUT"});
  expect_backpressure(*client_, *server_);
}

INSTANTIATE_TEST_SUITE_P(Pairs, Streaming, testing::ValuesIn(ProtocolPair::all()),
                         [](const auto& row) { return row.param.name(); });

// The head alone fills the output, and the first data is large enough to be sent with it at once.
TEST(LargeHead, DoesNotStallTheBodyThatComesWithItsEnd) {
  Scripted stage;
  Ends ends = stage.ask();
  const std::string response =
      to_http1(Response{.headers = {{"X-Big", pattern(65'470)}}, .body = pattern(30'000)});
  const size_t body_start = response.size() - 30'000;
  ends.server.send(response.substr(0, body_start - 100));
  ASSERT_TRUE(ends.client.silent_for(a_moment));
  ends.server.send(response.substr(body_start - 100, 20'100));
  ends.client.read_response_head();
  ends.server.send(response.substr(body_start + 20'000));
  EXPECT_EQ(ends.client.read_body(), pattern(30'000));
}

// Each piece must arrive before the next is sent, though rouse waits for a large body in batches.
void pass_in_random_pieces(Connection& sender, Connection& receiver, std::string_view body,
                           std::mt19937& random) {
  for (size_t sent = 0, received = 0; sent < body.size();) {
    const std::string_view piece = body.substr(sent, 1 + (random() % (2U << (8 + random() % 8))));
    sender.send(piece);
    for (sent += piece.size(); received < sent;) {
      const std::string got = receiver.read_piece();
      ASSERT_TRUE(!got.empty() && body.substr(received).starts_with(got)) << received;
      received += got.size();
    }
  }
  EXPECT_EQ(receiver.read_piece(), "");
  EXPECT_TRUE(receiver.complete());
}

TEST(LargeBodies, PassPieceByPieceAmongSmallOnesAndLargeHeads) {
  Scripted stage("timeouts: {backend_keepalive: 1m}");
  Ends ends = stage.ask();
  ends.server.send(Response{});
  ends.client.read_response();
  std::mt19937 random(1);
  for (size_t round = 0; round < 9; ++round) {
    const std::string body = pattern(round % 3 == 2 ? 10 : 200'000, round);
    const std::string fields = fmt::format("X: {}\r\nContent-Length: {}\r\n\r\n",
                                           std::string(1 + (random() % 20'000), 'x'), body.size());
    ends.client.send("POST / HTTP/1.1\r\nHost: h\r\n" + fields);
    ends.server.read_request_head();
    pass_in_random_pieces(ends.client, ends.server, body, random);
    ends.server.send("HTTP/1.1 200 OK\r\n" + fields);
    ends.client.read_response_head();
    pass_in_random_pieces(ends.server, ends.client, body, random);

    // A head that comes together with its body goes into the same pipe.
    ends.client.send(Request{});
    ends.server.read_request();
    auto sending = std::async(std::launch::async, [&] {
      ends.server.send(fmt::format("HTTP/1.1 200 OK\r\n{}{}", fields, body));
    });
    EXPECT_EQ(ends.client.read_response().body, body);
    sending.get();
  }
}

}  // namespace
}  // namespace rouse::conformance
