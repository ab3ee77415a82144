#include "activator/drivers/kubernetes/endpoints.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "activator/drivers/kubernetes/paused_pods.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

class EndpointListerTest : public testing::Test {
 protected:
  static constexpr const char* http_probe = R"("readinessProbe":{"httpGet":{"port":8080}})";

  // A running pod that is not Ready yet. `app` and `spec` add members to its first container and
  // to its spec.
  void set_pod(std::string_view app = R"("x":0)", std::string_view others = "",
               std::string_view spec = R"("x":0)") {
    constexpr std::string_view running =
        R"("state":{"running":{"startedAt":"2030-01-01T00:00:05Z"}})";
    pod = kube::Pod::parse(kube::Json::parse(fmt::format(
        R"({{"metadata":{{"name":"web-1","uid":"u"}},
            "spec":{{{1},"containers":[{{"name":"app",{2},"ports":[
              {{"containerPort":8080}},{{"name":"admin","containerPort":9000}}]}}{3}]}},
            "status":{{"podIP":"10.0.0.1",
              "conditions":[{{"type":"Ready","status":"False","lastTransitionTime":"2030-01-01T00:00:04Z"}}],
              "initContainerStatuses":[{{"name":"side",{0}}}],
              "containerStatuses":[{{"name":"app",{0}}},{{"name":"side",{0}}}]}}}})",
        running, spec, app, others)));
    ASSERT_EQ(pod.uid, "u");
    set_ready(false);
    lister.reset();
  }

  static kube::EndpointSlice slice_of(std::string_view ip, std::string_view conditions) {
    return kube::EndpointSlice::parse(kube::Json::parse(fmt::format(
        R"({{"ports":[{{"name":"dns","port":53,"protocol":"UDP"}},{{"name":"other","port":1}},{{"port":8080}}],
            "endpoints":[{{"addresses":["{}"],"conditions":{{{}}},"targetRef":{{"kind":"Pod","uid":"u"}}}}]}})",
        ip, conditions)));
  }

  void set_ready(bool ready) {
    pod.ready = ready;
    slice = slice_of("10.0.0.1", ready ? "" : R"("ready":true,"serving":false)");
  }

  std::vector<Endpoint> list(std::vector<const kube::EndpointSlice*> slices = {}) {
    if (!lister) {
      lister.emplace(service);
    }
    slices.push_back(&slice);
    const std::vector<const kube::Pod*> pods{&pod};
    return lister->list("", slices, &pods);
  }

  // "unlisted", "ready", or the probe.
  std::string outcome() {
    const auto endpoints = list();
    if (endpoints.empty() || !endpoints.front().probe) {
      return endpoints.empty() ? "unlisted" : "ready";
    }
    const Probe& probe = *endpoints.front().probe;
    return probe.kind == Probe::Kind::connect
               ? "connect"
               : (probe.kind == Probe::Kind::get ? "GET " : "HEAD ") + probe.path;
  }

  std::string before_and_after_ready() {
    const std::string before = outcome();
    set_ready(true);
    return before + ", " + outcome();
  }

  config::Service service{.driver = config::Kubernetes{}};
  kube::Pod pod;
  kube::EndpointSlice slice;
  std::optional<EndpointLister> lister;
};

TEST_F(EndpointListerTest, RunsThePodsOwnProbe) {
  set_pod(R"("readinessProbe":{"initialDelaySeconds":9,"httpGet":{"port":"admin","path":"up",
             "scheme":"HTTPS","httpHeaders":[{"name":"Host","value":"a.test"}]}})");
  const Endpoint before = list().at(0);
  EXPECT_EQ(before.addresses.at(0).text(), "10.0.0.1:8080");
  EXPECT_EQ(before.probe, (Probe{.kind = Probe::Kind::get,
                                 .path = "/up",
                                 .port = 9000,
                                 .tls = true,
                                 .headers = {"Host: a.test"},
                                 .redirect_passes = false}));
  set_ready(true);
  EXPECT_EQ(list().at(0),
            (Endpoint{.id = before.id, .addresses = before.addresses, .replica = before.replica}));
}

TEST_F(EndpointListerTest, ProbesDirectlyOnlyWhereThatMeansWhatReadyWould) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("x":0)", "HEAD /, HEAD /"},
      {http_probe, "GET /, ready"},
      {R"("readinessProbe":{"tcpSocket":{"port":8080}})", "connect, ready"},
      {R"("readinessProbe":{"tcpSocket":{"port":8080},"initialDelaySeconds":5})",
       "unlisted, ready"},
      {R"("readinessProbe":{"httpGet":{"port":8080},"successThreshold":2})", "unlisted, ready"},
      {R"("readinessProbe":{"httpGet":{"port":8080,"host":"a.test"}})", "unlisted, ready"},
      {R"("readinessProbe":{"httpGet":{"port":"absent"}})", "unlisted, ready"},
      {R"("readinessProbe":{"exec":{"command":["true"]}})", "unlisted, ready"},
      {R"("readinessProbe":{"grpc":{"port":8080}})", "unlisted, ready"},
      {R"("startupProbe":{"httpGet":{"port":8080}})", "unlisted, HEAD /"}};
  for (const auto& [container, expected] : cases) {
    set_pod(container);
    EXPECT_EQ(before_and_after_ready(), expected) << container;
  }
}

TEST_F(EndpointListerTest, WaitsForWhatElseHasASayInReadiness) {
  const std::string probed = R"("name":"side","readinessProbe":{"httpGet":{"port":15021}})";
  set_pod(http_probe, R"(,{"name":"side"})");
  EXPECT_EQ(before_and_after_ready(), "GET /, ready");
  set_pod(http_probe, ",{" + probed + "}");
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
  set_pod(R"("x":0)", ",{" + probed + "}");
  EXPECT_EQ(before_and_after_ready(), "unlisted, HEAD /");
  set_pod(http_probe, "", R"("initContainers":[{"restartPolicy":"Always",)" + probed + "}]");
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
  set_pod(http_probe, "", R"("readinessGates":[{"conditionType":"a.test/b"}])");
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
}

TEST_F(EndpointListerTest, WaitsForReadyWhereRouseDoesNotScale) {
  service.tenancy = config::Tenancy{.opted_in = false};
  set_pod(http_probe);
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
}

TEST_F(EndpointListerTest, IsRoutedOnlyOnceThePodAndItsSliceBothSayReady) {
  set_pod(http_probe);
  EXPECT_FALSE(list().at(0).routed);
  pod.ready = true;
  EXPECT_FALSE(list().at(0).routed);
  set_ready(true);
  EXPECT_TRUE(list().at(0).routed);
}

TEST_F(EndpointListerTest, InAMeshAConnectProvesNothing) {
  set_pod(R"("readinessProbe":{"tcpSocket":{"port":8080}})");
  pod.in_ambient_mesh = true;
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
  set_pod(http_probe);
  pod.in_ambient_mesh = true;
  EXPECT_EQ(before_and_after_ready(), "GET /, ready");

  service.ready.tcp = true;
  set_pod(R"("x":0)", R"(,{"name":"istio-proxy"})");
  set_ready(true);
  EXPECT_EQ(list().at(0).probe, (Probe{.kind = Probe::Kind::connect, .via_proxy = true}));
}

TEST_F(EndpointListerTest, FollowsTheReadySettings) {
  service.ready.path = "/warm";
  set_pod(R"("readinessProbe":{"exec":{"command":["true"]}})");
  EXPECT_EQ(before_and_after_ready(), "GET /warm, GET /warm");
  service.ready = {.tcp = true, .direct = false};
  set_pod();
  EXPECT_EQ(before_and_after_ready(), "unlisted, connect");
}

TEST_F(EndpointListerTest, APodThatLostItsReadinessStaysOutUntilItIsReadyOrRestarts) {
  set_pod(http_probe);
  set_ready(true);
  const std::string first_run = list().at(0).id;
  set_ready(false);
  EXPECT_EQ(outcome(), "unlisted");
  EXPECT_EQ(before_and_after_ready(), "unlisted, ready");
  set_ready(false);
  ++pod.containers.front().restarts;
  EXPECT_NE(list().at(0).id, first_run);

  set_pod(http_probe);
  pod.ready_changed = "2030-01-01T00:09:00Z";
  EXPECT_EQ(outcome(), "unlisted");
}

TEST_F(EndpointListerTest, KeepsTheAddressOfAPodThatHasServedForItsBusyChecks) {
  const auto lapsed = [this] {
    list();
    return lister->lapsed().empty() ? "" : lister->lapsed().at("u").text();
  };
  set_pod(R"("readinessProbe":{"exec":{"command":["true"]}})", R"(,{"name":"side"})");
  EXPECT_EQ(lapsed(), "");
  pod.ready_changed = "2030-01-01T00:09:00Z";
  EXPECT_EQ(lapsed(), "10.0.0.1:8080");
  pod.containers.back().running_since.clear();
  EXPECT_EQ(lapsed(), "10.0.0.1:8080");
  pod.containers.front().running_since = "2030-01-01T00:10:00Z";
  EXPECT_EQ(lapsed(), "");
}

TEST_F(EndpointListerTest, LeavesOutAPodThatEitherWatchShowsToBeGoing) {
  set_pod();
  set_ready(true);
  pod.terminating = true;
  EXPECT_EQ(outcome(), "unlisted");
  pod.terminating = false;
  slice = slice_of("10.0.0.1", R"("terminating":true)");
  EXPECT_EQ(outcome(), "unlisted");
}

TEST_F(EndpointListerTest, APodThatAPauseHasMadeUnreadyIsProbedUntilItRecovers) {
  set_pod(R"("startupProbe":{"tcpSocket":{}},"readinessProbe":{"httpGet":{"port":8080}})");
  PausedPods paused;
  Instant now{24h};
  const auto listed = [&](bool on_record, bool ready, Duration later = 1s) {
    std::optional<DozeRecord> record;
    if (on_record) {
      record = {.replicas = {{"u", "0"}}};
    }
    set_ready(ready);
    lister->set_paused(paused.sync(now += later, record, {&pod}));
    return outcome();
  };
  lister.emplace(service);
  EXPECT_EQ(listed(true, true), "ready");
  EXPECT_EQ(listed(true, false, 1h), "GET /");
  EXPECT_EQ(listed(false, false), "GET /");
  EXPECT_EQ(listed(false, true), "ready");
  EXPECT_EQ(listed(false, false), "unlisted");

  EXPECT_EQ(listed(true, false), "GET /");
  EXPECT_EQ(listed(false, false), "GET /");
  EXPECT_EQ(listed(false, false, paused.review_at() - now), "unlisted");

  service.ready.direct = false;
  lister->configure(service);
  EXPECT_EQ(listed(true, false), "unlisted");
  EXPECT_TRUE(lister->lapsed().contains("u")) << "a resume needs its address";
}

TEST_F(EndpointListerTest, JoinsAPodsSlicesWithItsPrimaryAddressFirst) {
  set_pod();
  pod.primary_ip = Ip::parse("fd00::1");
  const auto ipv6 = slice_of("fd00::1", "");
  const auto endpoints = list({&slice, &ipv6});
  ASSERT_EQ(endpoints.size(), 1);
  ASSERT_EQ(endpoints.front().addresses.size(), 2);
  EXPECT_EQ(endpoints.front().addresses.front().text(), "[fd00::1]:8080");
}

TEST_F(EndpointListerTest, TakesEndpointsAtTheirWordWithoutASelector) {
  const auto ready = slice_of("10.0.0.1", "");
  const auto unready = slice_of("10.0.0.1", R"("ready":false)");
  EXPECT_EQ(EndpointLister(service).list("", {&ready}, nullptr).at(0).probe, probe_for(service));
  EXPECT_THAT(EndpointLister(service).list("", {&unready}, nullptr), testing::IsEmpty());
}

}  // namespace
}  // namespace rouse::activator
