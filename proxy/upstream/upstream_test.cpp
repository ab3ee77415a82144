#include <map>

#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

// Leaves one idle connection in the pool.
FarEnd& warm_up(Fixture& fixture) {
  FarEnd& client = fixture.connect(get_request);
  fixture.send(fixture.backends.at(0), ok_response);
  client.input.clear();
  return client;
}

TEST(Upstream, AnIdleConnectionLastsForBackendKeepalive) {
  Fixture fixture;
  warm_up(fixture);
  EXPECT_EQ(fixture.time_until_closed(fixture.backends.at(0)), 1s);
}

TEST(Upstream, AConnectThatIsNotAnsweredIsTriedElsewhereAfterItsTimeout) {
  Fixture fixture;
  fixture.set_backends({1, 2});
  fixture.on_dial = [dials = 0](uint16_t) mutable {
    return ++dials == 1 ? Fixture::Dial::ignore : Fixture::Dial::accept;
  };
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(fixture.time_until_answered(client), 5s);
  EXPECT_EQ(verdict_at(client), "200");
}

TEST(Upstream, AStaticBackendThatRefusesIsTriedUntilTheConnectTimeout) {
  Fixture fixture("services: {web: {static: {endpoints: ['127.0.0.1:1']}}}");
  int dials = 0;
  fixture.on_dial = [&dials](uint16_t) {
    ++dials;
    return Fixture::Dial::refuse;
  };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(fixture.time_until_answered(client), 5s);
  EXPECT_EQ(verdict_at(client), "503 no_backend");
  EXPECT_EQ(dials, 25);  // At once, then after 5, 10, 20 ... and from there every 250 ms.
}

TEST(Upstream, AGetOnAStaleConnectionIsRepeatedOnce) {
  Fixture fixture;
  FarEnd& client = warm_up(fixture);
  fixture.send(client, get_request);
  fixture.close(fixture.backends.at(0));
  EXPECT_THAT(fixture.backends.at(1).input, testing::StartsWith("GET / "));
  fixture.close(fixture.backends.at(1));
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 2);
}

TEST(Upstream, APostThatMayHaveBeenReadIsNeverRepeated) {
  Fixture fixture;
  FarEnd& client = warm_up(fixture);
  fixture.send(client, post_request);
  fixture.close(fixture.backends.at(0));
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 1);
}

TEST(Upstream, ABodyIsKeptForARepeatUpTo64KiB) {
  for (const auto& [size, connections] : {std::pair{65'536U, 2U}, {65'537U, 1U}}) {
    Fixture fixture;
    FarEnd& client = warm_up(fixture);
    fixture.send(client, fmt::format("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n\r\n{}",
                                     size, std::string(size, 'b')));
    fixture.close(fixture.backends.at(0));
    ASSERT_EQ(fixture.backends.size(), connections);
    EXPECT_EQ(read_http1_requests(fixture.backends.back().input).messages.back().body.size(), size);
  }
}

TEST(Upstream, ARefusedStreamIsSentAgainEightTimes) {
  Fixture fixture(web_service("protocol: http2"));
  size_t refusals = 0;
  fixture.serve = [&refusals](FarEnd& backend) {
    if (backend.output.empty()) {
      backend.output = write_frame(FrameType::settings, 0, 0, "");
    }
    const std::string frames =
        backend.input.substr(std::min(backend.input.size(), http2_preface.size()));
    for (const auto asked = read_http2(frames).messages; backend.answered < asked.size();
         ++refusals) {
      backend.output +=
          write_frame(FrameType::rst_stream, 0, asked[backend.answered++].stream, {"\0\0\0\7", 4});
    }
  };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(refusals, 1 + 8);
}

// Of the requests that have reached a port.
size_t requests_at(const Fixture& fixture, uint16_t port) {
  size_t count = 0;
  for (const FarEnd& backend : fixture.backends) {
    count += backend.port == port ? read_http1_requests(backend.input).messages.size() : 0;
  }
  return count;
}

std::string ask(Fixture& fixture, FarEnd& client, std::string_view request) {
  client.input.clear();
  fixture.send(client, request);
  fixture.time_until_answered(client);
  return verdict_at(client);
}

using Fault = void (*)(FarEnd&);
constexpr Fault closes_at_once = [](FarEnd& backend) { backend.socket = {}; };
constexpr Fault closes_after_reading = [](FarEnd& backend) {
  if (!backend.input.empty()) {
    backend.socket = {};
  }
};
constexpr Fault babbles = [](FarEnd& backend) { answer_with(backend, "SSH-2.0-OpenSSH\r\n"); };

void break_port_2(Fixture& fixture, Fault fault) {
  fixture.set_backends({1, 2});
  fixture.serve = [fault](FarEnd& backend) {
    backend.port == 2 ? fault(backend) : answer_with(backend);
  };
}

TEST(FailingBackend, CostsNoGetAndIsSetAside) {
  for (const char* settings : {"", "scale: {limit: 2}"}) {
    for (const Fault fault : {closes_at_once, closes_after_reading, babbles}) {
      Fixture fixture(web_service(settings));
      break_port_2(fixture, fault);
      FarEnd& client = fixture.connect();
      for (int count = 0; count < 100; ++count) {
        ASSERT_EQ(ask(fixture, client, get_request), "200") << count;
        fixture.pass(10ms);
      }
      EXPECT_LE(std::ranges::count(fixture.backends, 2, &FarEnd::port), 10);
    }
  }
}

TEST(FailingBackend, ThatClosesAtOnceCostsNoPostOnceItIsKnown) {
  Fixture fixture;
  break_port_2(fixture, closes_at_once);
  FarEnd& client = fixture.connect();
  ask(fixture, client, get_request);
  ask(fixture, client, get_request);
  for (int count = 0; count < 100; ++count) {
    ASSERT_EQ(ask(fixture, client, post_request), "200") << count;
    fixture.pass(1s);
  }
  EXPECT_EQ(requests_at(fixture, 1), 102);
}

TEST(FailingBackend, IsTriedWithGetsRatherThanPosts) {
  Fixture fixture;
  break_port_2(fixture, closes_after_reading);
  FarEnd& client = fixture.connect();
  ask(fixture, client, get_request);
  ask(fixture, client, get_request);
  for (int count = 0; count < 100; ++count) {
    ASSERT_EQ(ask(fixture, client, count % 3 == 0 ? get_request : post_request), "200") << count;
    fixture.pass(50ms);
  }
}

TEST(FailingBackend, ReturnsOnceItAnswers) {
  Fixture fixture;
  break_port_2(fixture, closes_after_reading);
  FarEnd& client = fixture.connect();
  for (int count = 0; count < 30; ++count) {
    ask(fixture, client, get_request);
    fixture.pass(1s);
  }
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  fixture.pass(8s);
  const size_t before = requests_at(fixture, 2);
  for (int count = 0; count < 10; ++count) {
    ask(fixture, client, get_request);
  }
  EXPECT_EQ(requests_at(fixture, 2) - before, 5);
}

TEST(FailingBackend, ARequestThatKillsItsConnectionReachesThreeAndDelaysNobody) {
  Fixture fixture;
  fixture.set_backends({1, 2, 3, 4, 5});
  fixture.serve = closes_after_reading;
  FarEnd& client = fixture.connect();
  EXPECT_EQ(ask(fixture, client, get_request), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 3);
  EXPECT_EQ(ask(fixture, client, get_request), "502 backend_error");
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  EXPECT_LE(fixture.time_until_answered(fixture.connect(get_request)), 0ms);
}

TEST(FailingBackend, ThatHangsOrBreaksOffIsSetAsideToo) {
  constexpr Fault hangs = [](FarEnd&) {};
  constexpr Fault breaks_off = [](FarEnd& backend) {
    answer_with(backend, ok_response.substr(0, ok_response.size() - 1));
    backend.ending = backend.answered > 0 && !backend.output_ended;
  };
  for (const Fault fault : {hangs, breaks_off}) {
    Fixture fixture(web_service("timeouts: {first_byte: 30ms}"));
    break_port_2(fixture, fault);
    for (int count = 0; count < 100; ++count) {
      fixture.time_until_answered(fixture.connect(get_request));
      fixture.pass(10ms);
    }
    EXPECT_LE(requests_at(fixture, 2), 4);
  }
}

TEST(FailingBackend, DoesNotGetAllRequestsWhenTheBusierSoundOneFailsOnce) {
  Fixture fixture;
  fixture.connect("GET /poll HTTP/1.1\r\nHost: h\r\n\r\n");
  fixture.set_backends({1, 2});
  fixture.serve = [](FarEnd& backend) {
    if (backend.port == 2 || backend.input.find("/crash") != std::string::npos) {
      closes_after_reading(backend);
    } else if (!backend.input.starts_with("GET /poll")) {
      answer_with(backend);
    }
  };
  FarEnd& client = fixture.connect();
  for (int count = 0; count < 40; ++count) {
    if (count == 20) {
      ask(fixture, client, "GET /crash HTTP/1.1\r\nHost: h\r\n\r\n");
    }
    ASSERT_EQ(ask(fixture, client, get_request), "200") << count;
    fixture.pass(100ms);
  }
}

TEST(FailingBackend, AHeadThatIsTooLargeIsACutAndNoFailure) {
  Fixture fixture;
  fixture.set_backends({1, 2});
  fixture.serve = [](FarEnd& backend) {
    answer_with(backend, "HTTP/1.1 200 OK\r\nA: " + std::string(70'000, 'a'));
  };
  EXPECT_EQ(verdict_at(fixture.connect(get_request)), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 1);
  EXPECT_THAT(fixture.cuts(), testing::ElementsAre("1 x limits.header_bytes"));
}

// It takes `most` connections, closes further ones at once, and answers after `delay`. Of those
// that it has, it serves `threads` at a time, each until it is closed.
struct LimitedServer {
  void install(Fixture& fixture) {
    fixture.serve = [this, &fixture](FarEnd& backend) {
      const auto earlier = static_cast<size_t>(std::count_if(
          fixture.backends.begin(),
          std::ranges::find(fixture.backends, &backend, [](FarEnd& each) { return &each; }),
          [](const FarEnd& other) { return other.socket && !other.input_ended; }));
      if (backend.input_ended || earlier >= most) {
        backend.socket = {};
      } else if (earlier < threads &&
                 read_http1_requests(backend.input).messages.size() > backend.answered) {
        const Instant now = fixture.system.now();
        if (now >= due.try_emplace(&backend, now + delay).first->second) {
          due.erase(&backend);
          answer_with(backend);
        }
      }
    };
  }

  size_t most = 1000;
  size_t threads = 1000;
  Duration delay = 20ms;
  std::map<const FarEnd*, Instant> due;
};

// In steps, since a LimitedServer has no timer.
Duration time_until_all_are_answered(Fixture& fixture) {
  Duration passed{};
  for (; passed < 20s &&
         std::ranges::any_of(
             fixture.clients, [](const FarEnd& client) { return client.input.empty(); });
       passed += 10ms) {
    fixture.pass(10ms);
  }
  return passed;
}

TEST(OverloadedBackend, GetsABurstOfGetsAsFastAsItCanTakeThem) {
  Fixture fixture;
  LimitedServer server{.most = 20, .delay = 100ms};
  server.install(fixture);
  for (int count = 0; count < 100; ++count) {
    fixture.connect(get_request);
  }
  EXPECT_LE(time_until_all_are_answered(fixture), 600ms);
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("100 x 200 proxied"));
}

TEST(OverloadedBackend, LosesNoPostOfABacklog) {
  Fixture fixture;
  fixture.set_backends({});
  LimitedServer server{.most = 20, .delay = 100ms};
  server.install(fixture);
  for (int count = 0; count < 100; ++count) {
    fixture.connect(post_request);
  }
  fixture.set_backends({1});
  EXPECT_LE(time_until_all_are_answered(fixture), 800ms);
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("100 x 200 proxied"));
  EXPECT_EQ(requests_at(fixture, 1), 100);
}

TEST(BlockedBackend, IsNotKeptFromNewConnectionsByIdleOnes) {
  for (const size_t threads : {1U, 2U}) {
    Fixture fixture;
    LimitedServer server{.threads = threads};
    server.install(fixture);
    for (int count = 0; count < 6; ++count) {
      fixture.connect(get_request);
    }
    EXPECT_LE(time_until_all_are_answered(fixture), 200ms);
    EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("6 x 200 proxied"));
  }
}

TEST(BlockedBackend, IsNotKeptByAnIdleLoginEither) {
  Fixture fixture;
  LimitedServer server{.threads = 1};
  server.install(fixture);
  fixture.connect("GET / HTTP/1.1\r\nHost: h\r\nAuthorization: Negotiate x\r\n\r\n");
  fixture.connect(get_request);
  EXPECT_LE(time_until_all_are_answered(fixture), 1100ms);
}

// As in a TLS handshake, or behind a full backlog.
TEST(BlockedBackend, MakesWayForAConnectionThatIsStillBeingMade) {
  Fixture fixture;
  fixture.connect(get_request);
  fixture.on_dial = [](uint16_t) { return Fixture::Dial::ignore; };
  fixture.connect(get_request);
  fixture.send(fixture.backends.at(0), ok_response);
  EXPECT_EQ(fixture.time_until_closed(fixture.backends.at(0)), 100ms);
}

TEST(BlockedBackend, ALongPollCostsAFewConnectionsAtItsStartAndNoneLater) {
  Fixture fixture;
  fixture.connect("GET /poll HTTP/1.1\r\nHost: h\r\n\r\n");
  fixture.serve = [](FarEnd& backend) {
    if (!backend.input.starts_with("GET /poll")) {
      answer_with(backend);
    }
  };
  FarEnd& client = fixture.connect();
  for (int count = 0; count < 200; ++count) {
    ask(fixture, client, get_request);
    fixture.pass(100ms);
  }
  EXPECT_EQ(fixture.backends.size(), 2 + 4);  // Closed after 50, 250, 500 and 1,000 ms.
}

TEST(BlockedBackend, OneThatIsMerelySlowKeepsItsConnections) {
  Fixture fixture;
  LimitedServer server{.delay = 150ms};
  server.install(fixture);
  for (int count = 0; count < 4; ++count) {
    fixture.connect();
  }
  for (int round = 0; round < 10; ++round) {
    for (FarEnd& client : fixture.clients) {
      client.input.clear();
      fixture.send(client, get_request);
    }
    time_until_all_are_answered(fixture);
  }
  EXPECT_LE(fixture.backends.size(), 2 * 4);
}

TEST(BackendConnections, WhenTheyRunOutAllRequestsAreRefusedAfterTheConnectTimeout) {
  Fixture fixture(web_service(), {.backend_connections = 4});
  for (int count = 0; count < 204; ++count) {
    fixture.connect(get_request);
  }
  fixture.pass(5s - 1ms);
  EXPECT_THAT(fixture.outcomes(), testing::IsEmpty());
  fixture.pass(1ms);
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("200 x 503 overloaded"));
}

TEST(BackendConnections, OneClientLeavesAQuarterToOthers) {
  Fixture fixture(web_service(), {.backend_connections = 64});
  fixture.connect_http2(http2_gets(100));
  EXPECT_EQ(fixture.backends.size(), 48);
  const FarEnd& other = fixture.connect(get_request);
  fixture.send(fixture.backends.at(48), ok_response);
  EXPECT_EQ(verdict_at(other), "200");
  fixture.pass(5s);
  EXPECT_EQ(requests_at(fixture, 1), 49);  // It has not taken the other's connection.
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("1 x 200 proxied", "52 x 503 overloaded"));
}

TEST(BackendConnections, AClientThatHasItsShareLosesNothingWhileRequestsEnd) {
  Fixture fixture(web_service(), {.backend_connections = 16});
  LimitedServer server{.delay = 3s};
  server.install(fixture);
  fixture.connect_http2(http2_gets(48));
  for (int step = 0; step < 150; ++step) {
    fixture.pass(100ms);
  }
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("48 x 200 proxied"));
}

TEST(BackendConnections, OneServiceLeavesAQuarterToOthers) {
  Fixture fixture(
      "defaults: {process: {command: [x]}}\nservices: {a: {}, b: {routes: [{path: /b}]}}",
      {.backend_connections = 16});
  fixture.set_backends({2}, 1);
  for (int count = 0; count < 20; ++count) {
    fixture.connect(get_request);
  }
  fixture.connect("GET /b HTTP/1.1\r\nHost: h\r\n\r\n");
  EXPECT_EQ(requests_at(fixture, 1), 12);
  EXPECT_EQ(requests_at(fixture, 2), 1);
}

}  // namespace
}  // namespace rouse::proxy::test
