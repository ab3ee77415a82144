#include "activator/peers/viewer.h"

#include <gmock/gmock.h>

#include <array>
#include <list>
#include <nlohmann/json.hpp>

#include "activator/peers/status_board.h"
#include "activator/peers/wire.h"
#include "activator/status/digest.h"
#include "activator/status/merge.h"
#include "activator/status/sight_format.h"
#include "activator/testing/farm.h"
#include "activator/testing/peers.h"

namespace rouse::activator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two peers with one workload. The first leads.
class TwoViewers : public testing::Test {
 protected:
  struct Peer final : TestThreads, PeerNetwork {
    [[nodiscard]] const std::string& identity() const override { return name; }
    [[nodiscard]] std::string directory() const override { return ""; }
    [[nodiscard]] std::set<SocketAddress> members() const override {
      return {{Ip::loopback_v4(), 0}, {Ip::loopback_v4(), 1}, {Ip::loopback_v6(), 1}};
    }
    [[nodiscard]] std::string doubt_of_members() const override { return ""; }
    Call send(const SocketAddress& member, std::string body, Duration /*limit*/,
              OnReply on_reply) override {
      ++sent;
      Peer& other = all->at(member.port);
      other.threads[0].post([&other, body, on_reply] {
        if (other.fixed_reply) {
          on_reply(*other.fixed_reply);
        } else {
          other.viewer.answer(body, [on_reply](auto answer) { on_reply({std::move(answer)}); });
        }
      });
      return nullptr;
    }
    void set_token(std::string /*token*/) override {}
    [[nodiscard]] bool holds_lease() const override { return group.leads; }
    [[nodiscard]] std::string lease_holder() const override { return ""; }
    void release_lease() override {}

    std::string name;
    std::array<Peer, 2>* all = nullptr;
    std::optional<Reply> fixed_reply;
    unsigned sent = 0;
    ScriptedPeers group;
    std::optional<Registry> registry{std::in_place, context};
    Viewer viewer{threads[0], *registry, workloads};
  };

  TwoViewers() {
    leader.group.leads = true;
    follower.threads[0].skip(1000h + 2s);  // Their clocks have nothing in common.
    follower.threads[1].skip(1000h + 2s);
    follower.threads[2].skip(1000h + 2s);
    for (Peer& peer : peers) {
      peer.name = &peer == &leader ? "a" : "b";
      peer.all = &peers;
      peer.workloads.peers = &peer.group;
      peer.viewer.join(peer);
      peer.on(platform);
    }
    configure({"web"});
  }

  // Each is in the namespace that its name begins with.
  void configure(const std::vector<std::string>& names) {
    std::vector<std::shared_ptr<const config::Service>> settings;
    settings.reserve(names.size());
    for (const std::string& name : names) {
      config::Service service{.name = name, .scale = {.retention = 10min}};
      service.driver = config::Kubernetes{.namespace_name = name.substr(0, name.find('/'))};
      settings.push_back(std::make_shared<const config::Service>(std::move(service)));
    }
    for (Peer& peer : peers) {
      peer.registry->configure(settings);
    }
    pass(0s);
  }
  void pass(Duration span) {
    for (Duration passed{}; passed < span; passed += 250ms) {
      leader.pass(250ms, 250ms);
      follower.pass(250ms, 250ms);
    }
    for (int turn = 0; turn < 4; ++turn) {
      leader.settle();
      follower.settle();
    }
  }
  TestRequest& open(Peer& peer, const std::string& path) {
    Gate& gate = peer.registry->find("web")->gate(0);
    gate.note_visit(peer.now(), Ip::loopback_v4(), "GET", path, "");
    TestRequest& request = requests.emplace_back(gate);
    request.sender = Visit{peer.now(), Ip::loopback_v4(), "GET", path, ""};
    pass(0s);
    return request;
  }
  Sight look(Peer& peer) {
    Sight seen;
    peer.viewer.look({.services = {"web"}, .with_history = true},
                     [&seen](Sight sight) { seen = std::move(sight); });
    pass(0s);
    return seen;
  }
  std::string why(Peer& peer) { return explain(look(peer).services.at("web")); }

  void TearDown() override {
    requests.clear();
    for (Peer& peer : peers) {
      peer.context.on_news = [](const config::Service&, State) {};
      peer.registry.reset();
    }
  }

  std::array<Peer, 2> peers;
  Peer& leader = peers[0];
  Peer& follower = peers[1];
  FakePlatform platform{leader.threads[0]};
  std::list<TestRequest> requests;
};

TEST_F(TwoViewers, BothShowARequestThatOnlyTheFollowerHasAndThenTheSameCountdown) {
  open(follower, "/events");
  pass(1min);
  open(follower, "/later").ticket.reset();
  EXPECT_EQ(leader.sent + follower.sent, 0);
  for (Peer& peer : peers) {
    EXPECT_EQ(why(peer),
              "awake: 1 request in flight: GET /events from 127.0.0.1, open for 1 min; sleeps "
              "10 min after the last request ends");
    const Sight sight = look(peer);
    EXPECT_EQ(sight.peers.size(), 2);
    EXPECT_EQ(sight.services.at("web").backends.at(0).in_flight, 1);
    EXPECT_EQ(sight.services.at("web").wakes.recent.size(), 1);
    EXPECT_EQ(sight.history.timeline.size(), 1);
    EXPECT_NEAR(sight.services.at("web").lately.traffic.request_seconds, 60, 0.01);
  }
  open(leader, "/second");
  EXPECT_THAT(why(follower), HasSubstr("2 requests in flight; the oldest is GET /events"));

  requests.pop_back();
  pass(1min);
  requests.clear();
  pass(1min);
  for (Peer& peer : peers) {
    EXPECT_THAT(why(peer), testing::EndsWith("; sleeps in 9 min"));
  }
}

TEST_F(TwoViewers, TheLeaderShowsAWakeThatHasFailedElsewhere) {
  platform.writable = false;
  platform.extra.failure = Failure{.cause = "forbidden", .output = "more"};
  platform.publish();
  open(follower, "/");
  pass(10s);
  const Status status = look(leader).services.at("web");
  EXPECT_THAT(explain(status), testing::StartsWith("failing: forbidden"));
  EXPECT_EQ(status.last_failure.value().failure.output, "more");

  requests.clear();
  follower.fixed_reply = {.error = "timed out"};
  EXPECT_THAT(why(leader), testing::StartsWith("failing: forbidden"));
  pass(lifecycle::failing_shown_for);
  EXPECT_THAT(why(leader), testing::ContainsRegex("^asleep .* last wake failed 5 min.*forbidden"));

  platform.extra.failure.reset();
  platform.set_size(1);
  pass(10s);
  EXPECT_THAT(why(leader), testing::StartsWith("awake"));
  platform.set_size(0);
  pass(10s);
  EXPECT_THAT(why(leader), testing::Not(HasSubstr("failed")));
}

TEST_F(TwoViewers, AWakeByAPeerThatHasGoneIsNotLaidOnAStranger) {
  open(follower, "/");
  pass(10s);
  follower.fixed_reply = {.error = "timed out"};
  EXPECT_THAT(why(leader), testing::StartsWith("awake: no request seen in"));
  EXPECT_THAT(look(leader).history.timeline.at(0).text, HasSubstr("or by a replica of rouse"));
}

TEST_F(TwoViewers, NothingCountsDownWhileAPeerIsUnheard) {
  open(leader, "/");
  pass(10s);
  requests.clear();
  pass(1min);
  EXPECT_THAT(why(leader), testing::EndsWith("; sleeps in 9 min"));
  follower.fixed_reply = {.error = "timed out"};
  const Status status = look(leader).services.at("web");
  EXPECT_EQ(status.sleeps_at, std::nullopt);
  EXPECT_THAT(explain(status), HasSubstr(" ago; it sleeps only once every replica finds it idle;"));
}

TEST_F(TwoViewers, APeerThatIsSilentOrOlderIsNamedAndNotAskedAgainAtOnce) {
  open(follower, "/");
  const std::string old_answer = wire::write(wire::Answer{.from = "b"}, leader.now());
  for (const auto& [reply, error] :
       {std::pair(PeerNetwork::Reply{.error = "timed out"}, "timed out"),
        std::pair(PeerNetwork::Reply{.body = old_answer}, "it runs an older release of rouse")}) {
    follower.fixed_reply = reply;
    EXPECT_EQ(look(leader).peers.back().error, error);
    const unsigned sent = leader.sent;
    EXPECT_THAT(why(leader), testing::EndsWith(":1, which could not be heard"));
    EXPECT_EQ(leader.sent, sent);
    pass(Viewer::timeout);
  }
  follower.fixed_reply.reset();
  EXPECT_THAT(why(leader), testing::Not(HasSubstr("heard")));

  // An older peer keeps the order of questions by their sender, and applies each poll's cordon.
  const wire::Question as_read = wire::read_question(write_look("a", {}), {}).value();
  EXPECT_NE(as_read.from, "a");
  EXPECT_TRUE(as_read.usage_polls.empty());
}

TEST(MergedView, WhatIsClearedAwayAfterAnothersFailedWakeIsNoSleep) {
  Status own{.state = State::stopping};
  const Status other{.state = State::failing};
  merge_statuses(own, std::array{&other});
  EXPECT_EQ(own.state, State::failing);

  using Kind = TimelineEntry::Kind;
  History history{.timeline = {{.time = Instant(2s), .kind = Kind::sleep}}};
  history.merge({.timeline = {{.time = Instant(1s), .kind = Kind::failure}}}, Instant(3s));
  EXPECT_THAT(history.timeline, ElementsAre(testing::Field(&TimelineEntry::kind, Kind::failure)));
}

TEST(StatusDigest, NamesNoOtherTenantAndQuotesNoCommand) {
  const auto waking = [](const std::string& obstacle) {
    return Digest::of({.state = State::waking, .obstacle = obstacle}).text;
  };
  EXPECT_EQ(waking("it waits for room in the pool gpus, where a/b is to be evicted within 9 s"),
            "waking: it waits for room in the pool gpus");
  EXPECT_EQ(waking("it waits to learn what a/b holds of the pool gpus"),
            "waking: it waits for room in its pool");
  EXPECT_EQ(waking("ready.command has failed: secret"), "waking: ready.command has failed");
  EXPECT_THAT(Digest::of({.successor = "a/b"}).text, testing::Not(HasSubstr("a/b")));
}

class BoardOfTwo : public TwoViewers {
 protected:
  BoardOfTwo() {
    leader.context.on_news = std::bind_front(&StatusBoard::note, &board);
    board.set_leading(true);
    leader.registry->announce();
  }

  std::shared_ptr<void> send(const kube::Request& request,
                             const std::function<void(std::optional<kube::Error>)>& on_done) {
    written.push_back(nlohmann::json::parse(request.body).at("data").value("fake", "nothing"));
    namespaces.push_back(request.namespace_name);
    leader.threads[0].post([this, on_done] { on_done(error); });
    return std::make_shared<bool>();
  }

  // With "web", which comes last.
  void add_sleepers(int count) {
    leader.context.needs_driver_at_rest = follower.context.needs_driver_at_rest =
        [](const config::Service& service) { return service.name == "web"; };
    std::vector<std::string> names{"web"};
    for (int number = 0; number < count; ++number) {
      names.push_back(std::to_string(number) + "/sleeper");
    }
    configure(names);
  }

  std::vector<std::string> written;
  std::vector<std::string> namespaces;
  std::optional<kube::Error> error;
  StatusBoard board{leader.threads[0],
                    "rouse",
                    {.look = std::bind_front(&Viewer::look, &leader.viewer),
                     .send = std::bind_front(&BoardOfTwo::send, this)}};
};

TEST_F(BoardOfTwo, WritesOnlyWhatHasChangedAndThenRests) {
  pass(1min);
  EXPECT_FALSE(leader.threads[0].has_timers());
  for (int round = 0; round < 20; ++round) {
    open(follower, "/" + std::to_string(round)).ticket.reset();
    pass(round * round * 10ms);
  }
  pass(1min);
  open(follower, "/events");
  pass(3min);
  requests.clear();
  platform.set_size(0);
  pass(1min);
  EXPECT_FALSE(leader.threads[0].has_timers());
  configure({});
  pass(10s);
  EXPECT_THAT(written,
              ElementsAre("asleep: the next request wakes it",
                          "awake: sleeps 10 min after its last request",
                          "awake: GET /events from 127.0.0.1 has been open for over 1 min",
                          "asleep: the next request wakes it", testing::StartsWith("nothing")));
}

TEST_F(BoardOfTwo, NamesAPollerThatCallsEachPeerInTurn) {
  for (size_t poll = 0; poll < 12; ++poll) {
    open(peers.at(poll % 2), "/").ticket.reset();
    pass(4s);
  }
  EXPECT_THAT(written.back(), testing::EndsWith("; 127.0.0.1 polls it"));
}

TEST_F(BoardOfTwo, KeepsToItsRateAndStopsWithTheLead) {
  for (unsigned second = 0; second < 60; second += 2) {
    platform.set_size(second / 2 % 2);
    pass(2s);
  }
  EXPECT_THAT(written.size(), testing::AllOf(testing::Gt(2), testing::Le(13)));
  board.set_leading(false);
  written.clear();
  platform.set_size(0);
  pass(1min);
  EXPECT_THAT(written, ElementsAre());
}

TEST_F(BoardOfTwo, NewsGoesAheadOfTheFirstWritesAndSleepersStayDormant) {
  add_sleepers(200);
  pass(3s);
  open(follower, "/");
  pass(8s);
  EXPECT_THAT(written, testing::Contains(testing::StartsWith("awake")));
  EXPECT_LT(written.size(), 200);
  pass(1min);
  EXPECT_THAT(namespaces, testing::Contains("199").Times(1));
  EXPECT_EQ(leader.registry->active().size(), 1);
  EXPECT_EQ(follower.registry->active().size(), 1);
}

TEST_F(BoardOfTwo, NamespacesThatTakeNoWriteDelayNoOther) {
  for (const int status : {403, 500}) {
    error = kube::Error{.status = status};
    board.set_leading(true);
    namespaces.clear();
    add_sleepers(20);
    leader.registry->announce();
    pass(10s);
    EXPECT_THAT(namespaces, testing::SizeIs(21)) << status;
  }
}

TEST_F(BoardOfTwo, TriesAgainSoonAfterAnOutageAndLaterAfterARefusal) {
  error = kube::Error{.status = 503};
  pass(12s);
  EXPECT_EQ(written.size(), 3);
  error = kube::Error{.status = 403};
  pass(1min);
  EXPECT_EQ(written.size(), 5);
  error.reset();
  pass(2min);
  EXPECT_EQ(written.size(), 6);
  EXPECT_FALSE(leader.threads[0].has_timers());
}

}  // namespace
}  // namespace rouse::activator
