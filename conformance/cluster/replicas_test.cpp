#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/net/listen.h"
#include "conformance/cluster/cluster.h"
#include "conformance/support/harness/load.h"
#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/paused_calls.h"

// Replicas as plain processes, which a test can freeze. The chart's are in chart_test.cpp.
namespace rouse::conformance {
namespace {

class ClusterReplicas : public ClusterTest {
 protected:
  // The first that is started takes the Lease.
  Rouse& start_replica(const std::string& settings) {
    return start_replica_with(one_service(driver(), settings));
  }
  Rouse& start_replica_with(const std::string& yaml) {
    const std::string top_level = fmt::format(
        "admin: {{address: '10.244.1.1:0', token_file: token}}\n"
        "cluster: {{kubeconfig: '{}/run/admin.kubeconfig', peers: {{service: {}/peers}}}}\n",
        cluster_state().string(), namespace_name);
    Rouse& replica = members.emplace_back(top_level + yaml, Launch{.files = {{"token", "secret"}}});
    EXPECT_TRUE(members.front().logs("leading"));
    return replica;
  }

  void list_as_peer(const Rouse& replica) const { list_as_peer(replica.admin_address()); }
  void list_as_peer(const SocketAddress& admin) const {
    apply(
        fmt::format("{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, "
                    "metadata: {{name: peers-{0}, labels: {{kubernetes.io/service-name: peers}}}}, "
                    "ports: [{{port: {0}}}], endpoints: [{{addresses: [10.244.1.1]}}]}}",
                    admin.port));
  }

  static Json ask(const Rouse& replica, const std::string& method = "GET",
                  const std::string& action = "") {
    return parse_json(replica
                          .admin({.method = method,
                                  .target = "/v1/services/web" + action,
                                  .headers = {{"Authorization", "Bearer secret"}}})
                          .body);
  }
  // On a loaded machine a look can time out.
  static Json ask_all(const Rouse& replica, const std::string& action = "") {
    Json answer;
    EXPECT_TRUE(eventually([&] {
      answer = ask(replica, "GET", action);
      return !answer.contains("unheard.0");
    }));
    return answer;
  }
  static bool says(const Rouse& replica, const std::string& field, const std::string& words) {
    return eventually([&] { return ask(replica).at(field).find(words) != std::string::npos; });
  }

  void TearDown() override {
    members.clear();
    ClusterTest::TearDown();
  }

  std::list<Rouse> members;
};

TEST_F(ClusterReplicas, AnyDoubtKeepsTheWorkloadUp) {
  deploy();
  const Rouse& holder = start_replica("scale: {retention: 200ms}");
  Rouse& other = start_replica("scale: {retention: 200ms}");
  EXPECT_EQ(verdict(other.fetch()), "200");
  EXPECT_TRUE(says(holder, "why", "does not lead to this replica's admin port"));

  // Sums over the replicas count each thing once.
  const Metrics holders = scrape(holder);
  const Metrics others = scrape(other);
  EXPECT_EQ(holders.at("rouse_wakes_total{service=web,result=ready}"), 0);
  EXPECT_EQ(others.at("rouse_wakes_total{service=web,result=ready}"), 1);
  for (const char* name : {"rouse_service_", "rouse_backends", "rouse_saved_"}) {
    EXPECT_FALSE(series_with(name, holders).empty()) << name;
    EXPECT_EQ(series_with(name, others), Metrics{});
  }

  other.signal(SIGSTOP);
  list_as_peer(other);
  list_as_peer(holder);
  EXPECT_TRUE(
      says(holder, "why", "replica " + other.admin_address().text() + " has not confirmed"));
  EXPECT_EQ(journal.count("term"), 0);
  other.signal(SIGCONT);
  EXPECT_TRUE(says(holder, "state", "asleep"));
}

TEST_F(ClusterReplicas, EachShowsARequestThatOnlyTheFollowerHasAndSoDoesKubectl) {
  deploy();
  const Rouse& holder = start_replica("scale: {retention: 1h}");
  Rouse& follower = start_replica("scale: {retention: 1h}");
  list_as_peer(holder);
  list_as_peer(follower);
  const auto board_says = [this](const std::string& words) {
    return eventually([&] {
      return kubectl({"get", "configmap/rouse.status", "--ignore-not-found", "--output",
                      R"(jsonpath={.data.deployment\.web})"})
          .starts_with(words);
    });
  };
  {
    Connection stream = follower.send({.target = "/stream?count=100000&ms=50"});
    ASSERT_EQ(stream.read_response_head().status, 200);
    for (const Rouse& replica : members) {
      EXPECT_TRUE(says(replica, "why", "awake: 1 request in flight: GET /stream from"));
      EXPECT_TRUE(says(replica, "why", "; sleeps 1 h after the last request ends"));
      EXPECT_THAT(ask_all(replica), testing::IsSupersetOf(Json{{"in_flight", "1"},
                                                               {"backends.0.in_flight", "1"},
                                                               {"sleeps_at", "null"},
                                                               {"wakes.ready", "1"}}));
      const Json history = ask_all(replica, "/history");
      EXPECT_EQ(history.at("timeline.0.request.path"), "/stream");
      EXPECT_FALSE(history.contains("timeline.1.kind"));
    }
  }
  EXPECT_TRUE(says(follower, "why", "; sleeps in 59 min"));
  EXPECT_TRUE(board_says("awake: sleeps 1 h after its last request"));

  follower.signal(SIGSTOP);
  EXPECT_TRUE(says(holder, "why", follower.admin_address().text() + ", which could not be heard"));
  EXPECT_EQ(ask(holder).at("sleeps_at"), "null");
  follower.signal(SIGCONT);

  const std::string until =
      timestamp(std::chrono::system_clock::now() + 48h).substr(0, 16) + ":00Z";
  kubectl({"annotate", "deployment/web", "rouse/pinned-until=" + until});
  EXPECT_TRUE(board_says("awake: pinned until " + until));
}

TEST_F(ClusterReplicas, APeerWithoutTheTokenNeitherLearnsItNorIsBelieved) {
  deploy();
  const Rouse& holder = start_replica("scale: {retention: 200ms}");
  const ListeningSockets stranger = listen_on({.ip = holder.admin_address().ip}, 1);
  EXPECT_EQ(verdict(holder.fetch()), "200");
  list_as_peer(stranger.address);
  list_as_peer(holder);

  const auto answer_as_idle = [](Connection connection) {
    if (connection.ends()) {
      return;
    }
    const Request request = connection.read_request();
    EXPECT_THAT(request.head + request.body, Not(HasSubstr("secret")));
    connection.send(
        Response{.status = request.headers.has("Authorization") ? 200 : 401,
                 .headers = {{"Connection", "close"}},
                 .body = R"({"challenge":"c","from":"stranger","usages":[{"in_flight":0}]})"});
  };
  EXPECT_TRUE(eventually([&] {
    if (Descriptor socket{::accept4(stranger.sockets[0].get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      answer_as_idle(Connection(std::move(socket)));
    }
    return ask(holder).at("why").find("not signed with the admin token") != std::string::npos;
  }));
  EXPECT_EQ(journal.count("term"), 0);
}

TEST_F(ClusterReplicas, TheHolderSizesByAnothersLoadAndSparesItsRequestEvenAfterAHandover) {
  deploy();
  const std::string settings = "scale: {max: 3, limit: 1, retention: 1s}";
  list_as_peer(start_replica(settings));
  const Rouse& other = start_replica(settings);
  list_as_peer(other);

  std::list<Connection> streams;
  while (streams.size() < 3) {
    streams.push_back(other.send({.target = "/stream?count=100000&ms=50"}));
  }
  for (Connection& stream : streams) {
    EXPECT_EQ(stream.read_response_head().status, 200);
  }
  const size_t stopped = journal.count("term");
  streams.pop_front();
  journal.wait_for("term", stopped);

  const uint16_t port = members.front().admin_address().port;
  members.pop_front();
  kubectl({"delete", fmt::format("endpointslice/peers-{}", port)});
  streams.pop_back();
  journal.wait_for("term", stopped + 1);
  EXPECT_TRUE(throughout(1s, [&] { return !streams.front().read_piece().empty(); }));
  EXPECT_EQ(replicas(), "1");
}

TEST_F(ClusterReplicas, AnOrderToSleepIsPassedOnToTheHolderAndDropsAPin) {
  deploy();
  list_as_peer(start_replica("scale: {retention: 100ms}"));
  const Rouse& other = start_replica("scale: {retention: 100ms}");
  list_as_peer(other);
  ask(other, "POST", "/wake?for=1h");
  EXPECT_TRUE(says(members.front(), "why", "pinned for 59 min"));
  const auto pin = [this] {
    return kubectl(
        {"get", "configmap/rouse.workloads", "--namespace=default", "--output",
         R"(jsonpath={.data.)" + namespace_name + R"(_deployments\.apps_web\.pinned-until})"});
  };
  EXPECT_NE(pin(), "");
  ASSERT_TRUE(says(other, "state", "awake"));
  EXPECT_FALSE(ask(other, "POST", "/sleep").contains("error"));
  EXPECT_EQ(replicas(), "0");
  EXPECT_TRUE(eventually([&] { return pin().empty(); }));
}

TEST_F(ClusterReplicas, NoneSendsAPausedPodARequestEvenIfItStartsAfterThePause) {
  deploy();
  const std::string settings =
      "busy: false, scale: {retention: never}, "
      "doze: {after: 200ms, pause: {post: '/pause?ms=50'}, resume: {post: '/resume?ms=50'}}";
  list_as_peer(start_replica(settings));
  const Rouse& follower = start_replica(settings);
  list_as_peer(follower);
  const auto on_record = [this](const std::string& text) {
    return kubectl({"get", "configmap/rouse.workloads", "--namespace=default", "--ignore-not-found",
                    "--output=yaml"})
               .find(text) != std::string::npos;
  };
  const auto dozes = [&] { return on_record(namespace_name + "_deployments.apps_web.dozed-"); };
  const auto pauses = [this] {
    return std::ranges::count(journal.events(), "/pause?ms=50", &Event::target);
  };
  const auto serve_and_doze = [&](const Rouse& replica) {
    const auto before = pauses();
    EXPECT_EQ(verdict(replica.fetch()), "200");
    EXPECT_TRUE(eventually([&] { return pauses() > before && dozes(); }));
  };
  serve_and_doze(follower);
  serve_and_doze(follower);

  const uint16_t port = members.front().admin_address().port;
  members.pop_front();
  kubectl({"delete", fmt::format("endpointslice/peers-{}", port)});
  const Rouse& newcomer = start_replica(settings);
  list_as_peer(newcomer);
  EXPECT_TRUE(dozes());
  serve_and_doze(newcomer);
  EXPECT_EQ(journal.count("start"), 1);
  EXPECT_THAT(calls_while_paused(journal), testing::IsEmpty());

  // What takes its place is awake, and dozes in its turn.
  const std::string uid = field("pods", ".items[0].metadata.uid");
  EXPECT_TRUE(on_record(uid));
  kubectl({"delete", "pod", pod_name(), "--wait=false"});
  EXPECT_TRUE(eventually([&] { return !on_record(uid) && dozes(); }))
      << ask(members.front()).at("why");
  EXPECT_EQ(verdict(newcomer.fetch()), "200");
}

TEST_F(ClusterReplicas, TheHolderFindsRoomInAPoolForAnothersWakeByWhatPodsRequest) {
  for (const char* name : {"web", "other"}) {
    deploy({.name = name, .container = "resources: {requests: {memory: 20Mi}}"});
  }
  const std::string yaml = fmt::format(
      "pools: {{small: {{capacity: {{memory: 30Mi}}}}}}\n"
      "defaults: {{{}, pool: small, scale: {{preempt_after: 100ms}}}}\n"
      "services: {{web: {{}}, other: {{routes: [{{path: /echo}}]}}}}\n",
      driver());
  list_as_peer(start_replica_with(yaml));
  const Rouse& follower = start_replica_with(yaml);
  list_as_peer(follower);

  LongRequest working(follower, journal);
  Connection client = follower.send({.target = "/echo"});
  EXPECT_TRUE(client.silent_for(1s));
  EXPECT_EQ(replicas("deployment/other"), "0");
  working.finish();
  EXPECT_EQ(verdict(client.read_response()), "200");
  EXPECT_LT(journal.wait_for("exit").time, journal.wait_for("start", 1).time);
}

}  // namespace
}  // namespace rouse::conformance
