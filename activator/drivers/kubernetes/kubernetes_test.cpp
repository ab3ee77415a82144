#include "activator/drivers/kubernetes/kubernetes.h"

#include <gmock/gmock.h>

#include <list>

#include "activator/drivers/kubernetes/state_store.h"
#include "config/model/service.h"
#include "kube/cluster.h"
#include "kube/objects.h"
#include "kube/testing.h"

namespace rouse::activator {
namespace {

// A real cluster is in conformance/cluster. This one can hold an event back for as long as it
// likes.
class KubernetesDriverTest : public testing::Test, protected kube::ScriptedApi {
 protected:
  KubernetesDriverTest() {
    handle = [this](const Exchange& exchange) {
      const std::string path = exchange.target.substr(0, exchange.target.find('?'));
      const std::string plural = path.substr(path.rfind('/') + 1);
      if (exchange.method != "GET") {
        return false;
      }
      if (exchange.target.find("watch=true") != std::string::npos) {
        exchange.begin_stream();
        watches.insert_or_assign(plural, exchange);
      } else if (plural != "scale") {
        exchange.reply(200, list("1", objects[plural]));
      }
      return plural != "scale";
    };
  }

  static std::string service_with(std::string_view ports = R"({"port":80})",
                                  std::string_view type = "ClusterIP") {
    return fmt::format(R"({{"metadata":{{"name":"web","resourceVersion":"1"}},)"
                       R"("spec":{{"type":"{}","selector":{{"app":"web"}},"ports":[{}]}}}})",
                       type, ports);
  }
  static std::string workload(int version, int replicas) {
    return fmt::format(
        R"({{"metadata":{{"name":"web","resourceVersion":"{}"}},"spec":{{"replicas":{},)"
        R"("template":{{"metadata":{{"labels":{{"app":"web","b":"c"}}}}}}}}}})",
        version, replicas);
  }
  static std::string pod(std::string_view more_metadata = "") {
    return fmt::format(R"({{"metadata":{{"name":"a","uid":"u","resourceVersion":"1",{})"
                       R"("labels":{{"app":"web"}}}},)"
                       R"("status":{{"podIP":"10.0.0.1",)"
                       R"("conditions":[{{"type":"Ready","status":"True"}}]}}}})",
                       more_metadata);
  }

  // Both halves of a driver. Like the core, it opens a target for each workload that is named.
  struct Halves {
    Halves(kube::Cluster& cluster, const config::Service& service)
        : source(open_kubernetes(cluster, service)) {
      source->on_change([this] {
        if (const std::string& named = seen().workload; !named.empty() && named != opened) {
          opened = named;
          target = source->open_target();
          target->set_scaled(true);
        }
      });
    }
    Halves(const Halves&) = delete;
    Halves& operator=(const Halves&) = delete;
    // The target's end is news to the source.
    ~Halves() {
      if (source) {
        source->on_change([] {});
      }
    }

    [[nodiscard]] const ObservedEndpoints& seen() const { return source->observed(); }
    [[nodiscard]] bool synced() const {
      return seen().synced && (!target || target->observed().synced);
    }

    std::shared_ptr<EndpointSource> source;
    std::shared_ptr<ScaleTarget> target;
    std::string opened;
  };

  Halves& open(config::Kubernetes settings = {}) {
    settings.service = "web";
    Halves& halves =
        drivers.emplace_back(cluster, config::Service{.name = "web", .driver = settings});
    wait_until([&halves] { return halves.synced(); });
    return halves;
  }
  const ObservedScale& start(config::Kubernetes settings = {}) {
    return open(std::move(settings)).target->observed();
  }
  ScaleTarget& target() { return *drivers.front().target; }
  const std::vector<Endpoint>& endpoints() { return drivers.front().seen().endpoints; }
  void emit(const std::string& plural, std::string_view object,
            std::string_view type = "MODIFIED") {
    watches.at(plural).chunk(event(type, object));
  }
  void expect_failure(const auto& observed, std::string_view cause) {
    EXPECT_TRUE(run_until(loop, [&] {
      return observed.failure.value_or(Failure{}).cause == cause;
    })) << observed.failure.value_or(Failure{}).cause;
  }

  std::map<std::string, std::string> objects{
      {"services", service_with()},
      {"deployments", workload(1, 1)},
      {"pods", pod()},
      {"endpointslices",
       R"({"metadata":{"name":"s","labels":{"kubernetes.io/service-name":"web"}},"ports":[{"port":81}],
           "endpoints":[{"addresses":["10.0.0.1"],"targetRef":{"kind":"Pod","uid":"u"}}]})"}};
  std::map<std::string, Exchange> watches;
  kube::Cluster cluster{loop, http, {.server = server.url()}, kube::Watches::Scope::each_namespace};
  std::list<Halves> drivers;
};

TEST_F(KubernetesDriverTest, ServicesShareOneWatchOfEachKind) {
  for (int count = 0; count < 20; ++count) {
    const ObservedScale& observed = start();
    EXPECT_EQ(observed.size, 1);
    EXPECT_EQ(endpoints().at(0).addresses.at(0).text(), "10.0.0.1:81");
  }
  EXPECT_EQ(watches.size(), 7);
  EXPECT_EQ(server.exchanges().size(), 14);
}

TEST_F(KubernetesDriverTest, TellsOfAWorkloadAtRestWithoutATarget) {
  objects = {{"services", service_with()}, {"deployments", workload(1, 0)}};
  const auto source = open_kubernetes(cluster, {.driver = config::Kubernetes{.service = "web"}});
  const auto& rest = source->observed().rest;
  const auto at_rest = [&rest] { return rest && rest->synced; };
  wait_until([&] { return at_rest() && watches.size() == 7; });

  const std::string autoscaler = R"({"metadata":{"name":"a","resourceVersion":"2"},)"
                                 R"("spec":{"scaleTargetRef":{"kind":"Deployment","name":"web"}}})";
  emit("horizontalpodautoscalers", autoscaler);
  wait_until([&rest] { return !rest; });
  emit("horizontalpodautoscalers", autoscaler, "DELETED");
  wait_until(at_rest);

  emit("deployments", workload(2, 1));
  wait_until([&rest] { return !rest; });
  emit("deployments", workload(3, 0));
  wait_until(at_rest);

  StateStore of_a_peer(cluster.workload_states(), source->observed().workload, [] {});
  of_a_peer.store({.pinned_until = std::chrono::system_clock::now() + 1h});
  wait_until([&rest] { return !rest; });
  of_a_peer.store({.last_size = 3});
  wait_until(at_rest);
  EXPECT_EQ(rest->last_size, 3);

  emit("services", service_with(), "DELETED");
  wait_until([&source] { return source->observed().workload.empty(); });
  const auto former = source->open_former_target();
  ASSERT_NE(former, nullptr);
  wait_until([&former] { return former->observed().size == 0U; });
}

TEST_F(KubernetesDriverTest, AppProtocolCountsUnlessTheServiceHasAProtocol) {
  using enum config::Protocol;
  const ObservedEndpoints& unset = open().seen();
  const auto source =
      open_kubernetes(cluster, {.protocol = http1, .driver = config::Kubernetes{.service = "web"}});
  const ObservedEndpoints& own = source->observed();
  wait_until([&] { return own.synced && watches.contains("services"); });
  EXPECT_EQ(unset.endpoints.at(0).protocol, http1);

  emit("services", service_with(R"({"port":80,"appProtocol":"kubernetes.io/h2c"})"));
  wait_until([&] { return unset.endpoints.at(0).protocol == http2; });
  EXPECT_EQ(unset.endpoints.at(0).probe, Probe{.protocol = http2});
  EXPECT_EQ(own.endpoints.at(0).protocol, http1);
}

TEST_F(KubernetesDriverTest, APodStaysTheSameEndpointThroughAnOptInAndAnOptOut) {
  using enum ObservedEndpoints::Reach;
  const auto selecting = [](std::string_view more) {
    return fmt::format(
        R"({{"metadata":{{"name":"web","resourceVersion":"2"}},"spec":{{)"
        R"("selector":{{"app":"web"{}}},"ports":[{{"port":80,"targetPort":81}}]}}}})",
        more);
  };
  const auto slice = [](std::string_view manager, std::string_view listed) {
    return fmt::format(R"({{"metadata":{{"name":"{0}","resourceVersion":"2","labels":{{)"
                       R"("kubernetes.io/service-name":"web",)"
                       R"("endpointslice.kubernetes.io/managed-by":"{0}"}}}},)"
                       R"("ports":[{{"port":20000}}],"endpoints":[{1}]}})",
                       manager, listed);
  };
  const std::string own = slice("rouse", R"({"addresses":["10.0.0.9"]})");
  objects["services"] = selecting("");
  const ObservedEndpoints& seen = open().seen();
  const std::vector<Endpoint> before = seen.endpoints;
  ASSERT_EQ(before.size(), 1);
  drivers.front().source->on_change([&] {
    EXPECT_EQ(seen.endpoints, before);
    EXPECT_EQ(seen.workload, "default/deployments.apps/web");
  });

  // The slices' watch is ahead of the Service's.
  emit("endpointslices", slice("s", ""));
  const auto& slices =
      cluster.watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices, "default");
  wait_until([&] { return slices.find("default", "s")->endpoints.empty(); });
  emit("services", selecting(R"(,"rouse/intercept":"true")"));
  wait_until([&] { return seen.reach == none; });
  EXPECT_THAT(seen.obstacle, testing::HasSubstr("rouse has no EndpointSlice for it"));
  emit("endpointslices", own);
  wait_until([&] { return seen.reach == all; });
  emit("services", selecting(""));
  wait_until([&] { return seen.reach == routed; });

  // Nor is rouse an endpoint where the slices are taken at their word.
  drivers.front().source->on_change([] {});
  emit("services",
       R"({"metadata":{"name":"web","resourceVersion":"3"},"spec":{"ports":[{"port":80}]}})");
  wait_until([&] { return seen.failure.has_value(); });
  EXPECT_THAT(seen.endpoints, testing::IsEmpty());
  emit("services", R"({"metadata":{"name":"web","resourceVersion":"4"},)"
                   R"("spec":{"selector":{"rouse/intercept":"true"}}})");
  expect_failure(
      seen,
      "Service default/web has nothing but rouse/intercept in its selector, so it has no pods");
}

TEST_F(KubernetesDriverTest, AWorkloadWithoutAServiceIsReadyByItsOwnPods) {
  const auto pod_of = [](std::string_view owner, std::string_view ready) {
    return fmt::format(
        R"({{"metadata":{{"name":"{0}","uid":"{0}","resourceVersion":"2",)"
        R"("ownerReferences":[{{"kind":"ReplicaSet","name":"{0}","controller":true}}]}},)"
        R"("status":{{"podIP":"10.0.0.1","conditions":[{{"type":"Ready","status":"{1}"}}]}}}})",
        owner, ready);
  };
  const config::Workload named{"deployments", "apps", "web"};
  objects["services"] = "";
  objects["pods"] = pod_of("web-5d8f", "False") + ',' + pod_of("web-worker-6b4d", "True");
  const ObservedScale& observed = start({.workload = named, .service_optional = true});
  EXPECT_EQ(observed.replicas.size(), 1);
  EXPECT_THAT(endpoints(), testing::IsEmpty());
  emit("pods", pod_of("web-5d8f", "True"));
  wait_until([this] { return !endpoints().empty(); });
  EXPECT_EQ(endpoints().at(0).replica, "web-5d8f");
  EXPECT_EQ(endpoints().at(0).probe, std::nullopt);
  expect_failure(
      open({.workload = named}).seen(),
      "there is no Service default/web, and a workload without one can have no routes and no port");
}

TEST_F(KubernetesDriverTest, AShrinkLastsUntilItsVictimHasLeft) {
  const ObservedScale& observed = start();
  target().resize(1, 0, {});
  EXPECT_TRUE(observed.resizing);
  next().reply(200, scale(2, 0));
  wait_until([&] { return observed.size == 0U; });
  EXPECT_TRUE(observed.resizing);
  emit("pods", pod(R"("deletionTimestamp":"2030-01-01T00:00:00Z",)"));
  wait_until([&] { return !observed.resizing; });
  EXPECT_THAT(endpoints(), testing::IsEmpty());
  EXPECT_EQ(observed.stopping, 1);
}

TEST_F(KubernetesDriverTest, AShrinkThatIsUndoneEndsWithoutAVictim) {
  const ObservedScale& observed = start();
  target().resize(1, 0, {});
  next().reply(200, scale(2, 0));
  wait_until([&] { return observed.size == 0U; });
  emit("deployments", workload(3, 1));
  wait_until([&] { return !observed.resizing; });
  EXPECT_EQ(observed.size, 1);
  EXPECT_EQ(endpoints().size(), 1);
}

TEST_F(KubernetesDriverTest, AShrinkThatIsUndoneBeforeItsAnswerMayStillHaveAVictim) {
  const ObservedScale& observed = start();
  target().resize(1, 0, {});
  const Exchange write = next();
  emit("deployments", workload(3, 2));
  wait_until([&] { return observed.size == 2U; });
  const Instant answered = loop.now();
  write.reply(200, scale(2, 0));
  wait_until([&] { return !observed.resizing; });
  EXPECT_GE(loop.now() - answered, 2s);
}

TEST_F(KubernetesDriverTest, APodThatTheServiceDoesNotSelectIsAReplicaButABarePodIsNot) {
  objects["deployments"] =
      R"({"metadata":{"name":"web"},"spec":{"replicas":2,"selector":{"matchLabels":{"b":"c"}}}})";
  objects["pods"] =
      R"({"metadata":{"name":"a","uid":"u","labels":{"app":"web","b":"c","pod-template-hash":"h"}}},)"
      R"({"metadata":{"name":"bare","uid":"w","labels":{"b":"c"}}},)"
      R"({"metadata":{"name":"b","uid":"v","labels":{"b":"c","pod-template-hash":"h"}}})";
  EXPECT_EQ(start({.workload = config::Workload{"deployments", "apps", "web"}}).replicas.size(), 2);
}

TEST_F(KubernetesDriverTest, AJobsPodWithTheSameLabelsIsNotTheDeployments) {
  objects["pods"] =
      pod(R"("ownerReferences":[{"kind":"Other"},{"kind":"ReplicaSet","controller":true}],)") +
      R"(,{"metadata":{"name":"b","uid":"v","labels":{"app":"web"},)"
      R"("ownerReferences":[{"kind":"Job","controller":true}]}})";
  const ObservedScale& observed = start();
  ASSERT_EQ(observed.replicas.size(), 1);
  EXPECT_EQ(observed.replicas.front().name, "a");
}

TEST_F(KubernetesDriverTest, AnotherWorkloadsPodWithTheSameLabelsIsNotItsOwnUnlessAdopted) {
  const auto pod_of = [](std::string_view kind, std::string_view name) {
    return fmt::format(R"({{"metadata":{{"name":"{1}-0","uid":"{1}","labels":{{"app":"web"}},)"
                       R"("ownerReferences":[{{"kind":"{0}","name":"{1}","controller":true}}]}}}})",
                       kind, name);
  };
  objects["deployments"] += R"(,{"metadata":{"name":"web-worker","namespace":"default"},)"
                            R"("spec":{"selector":{"matchLabels":{"app":"web"}}}},)"
                            R"({"metadata":{"name":"reborn","namespace":"default"},)"
                            R"("spec":{"selector":{"matchLabels":{"app":"other"}}}})";
  objects["statefulsets"] = R"({"metadata":{"name":"db"},"spec":{"replicas":1}})";
  objects["pods"] = pod_of("ReplicaSet", "web-5d8f") + ',' + pod_of("ReplicaSet", "gone-7c9b") +
                    ',' + pod_of("ReplicaSet", "reborn-8f2c") + ',' +
                    pod_of("ReplicaSet", "web-worker-6b4d") + ',' + pod_of("StatefulSet", "db") +
                    ',' + pod_of("StatefulSet", "db-backup");
  const auto named = [](const char* name) { return testing::Field(&Replica::name, name); };
  EXPECT_THAT(start().replicas,
              testing::UnorderedElementsAre(named("web-5d8f-0"), named("gone-7c9b-0"),
                                            named("reborn-8f2c-0")));
  EXPECT_THAT(start({.workload = config::Workload{"statefulsets", "apps", "db"}}).replicas,
              testing::ElementsAre(named("db-0")));
}

TEST_F(KubernetesDriverTest, FindsTheAutoscalerOfAKindThatItsListLeavesOut) {
  objects["replicasets"] = workload(1, 1);
  objects["horizontalpodautoscalers"] =
      R"({"metadata":{"name":"h"},"spec":{"scaleTargetRef":{"kind":"ReplicaSet","name":"web"}}})";
  handle = [usual = handle](const Exchange& exchange) {
    if (exchange.target != "/apis/apps" && exchange.target != "/apis/apps/v1") {
      return usual(exchange);
    }
    exchange.reply(200, R"({"versions":[{"version":"v1"}],)"
                        R"("resources":[{"name":"replicasets","kind":"ReplicaSet"}]})");
    return true;
  };
  const config::Kubernetes settings{.service = "web",
                                    .workload = config::Workload{"replicasets", "apps", "web"}};
  handle = [usual = handle](const Exchange& exchange) {
    if (exchange.target.find("/scale?") == std::string::npos) {
      return usual(exchange);
    }
    exchange.reply(200, scale(1, 1));
    return true;
  };
  EXPECT_EQ(start(settings).autoscaler, "HorizontalPodAutoscaler h");
}

TEST_F(KubernetesDriverTest, AShrinkThatLeavesPodsIsNotRepeatedAfterAConflict) {
  objects["deployments"] = workload(1, 2);
  const ObservedScale& observed = start();
  target().resize(2, 1, {});
  next().reply(409, "{}");
  wait_until([&] { return !observed.resizing; });
  EXPECT_EQ(observed.size, 2);
  EXPECT_THAT(requests, testing::IsEmpty());
}

TEST_F(KubernetesDriverTest, CustomKindsAreWatchedOnlyWhileNamedAndOnlySoMany) {
  const auto of_kind = [](size_t number) {
    return config::Kubernetes{
        .service = "web",
        .workload = config::Workload{fmt::format("k{}", number), "a.test", "web"}};
  };
  while (drivers.size() < kube::Watches::most_other_kinds) {
    drivers.emplace_back(cluster, config::Service{.driver = of_kind(drivers.size())});
  }
  const ObservedEndpoints& late = open(of_kind(99)).seen();
  expect_failure(late, "namespace default has workloads of over 16 custom kinds");
  drivers.erase(drivers.begin());
  expect_failure(late, "the cluster has no resource k99.a.test");
  drivers.clear();
  const auto discoveries = [this] {
    return std::ranges::count(server.exchanges(), "/apis/a.test", &Exchange::target);
  };
  const auto before = discoveries();
  EXPECT_FALSE(run_until(loop, [&] { return discoveries() > before + 16; }, 1s));
  EXPECT_TRUE(cluster.watches.has_room_for({.plural = "k99"}, "default"));
}

TEST_F(KubernetesDriverTest, LeavesAloneASizeThatIsNotTheExpectedOne) {
  const ObservedScale& observed = start();
  target().resize(2, 0, {});
  wait_until([&] { return !observed.resizing; });
  EXPECT_EQ(observed.size, 1);
  EXPECT_THAT(requests, testing::IsEmpty());
}

TEST_F(KubernetesDriverTest, ARefusedWriteFailsAndAThrottledOneDoesNot) {
  objects["deployments"] = workload(1, 0);
  const ObservedScale& observed = start();
  target().resize(0, 1, {});
  next().reply(403, R"({"message":"frozen"})");
  wait_until([&] { return !observed.resizing; });
  EXPECT_THAT(observed.failure.value_or(Failure{}).cause, testing::HasSubstr("frozen"));

  target().resize(0, 1, {});
  EXPECT_FALSE(observed.failure);
  next().reply(429, "{}");
  wait_until([&] { return !observed.resizing; });
  EXPECT_FALSE(observed.failure);
  EXPECT_THAT(observed.obstacle, testing::HasSubstr("429"));
}

TEST_F(KubernetesDriverTest, ATargetOutlivesItsServiceAndItsSource) {
  objects["deployments"] = workload(1, 0);
  const ObservedScale& observed = start();
  emit("services", service_with(), "DELETED");
  expect_failure(drivers.front().seen(), "there is no Service default/web");
  EXPECT_EQ(drivers.front().seen().workload, "");
  EXPECT_EQ(drivers.front().source->open_target(), nullptr);
  drivers.front().source.reset();

  target().resize(0, 1, {});
  next().reply(200, scale(2, 1));
  wait_until([&] { return observed.size == 1U; });
  EXPECT_FALSE(observed.failure);
}

TEST_F(KubernetesDriverTest, AWorkloadThatIsMadeAgainIsSizedByTheSameTarget) {
  const ObservedScale& observed = start();
  emit("deployments", workload(2, 1), "DELETED");
  expect_failure(observed, "there is no deployments.apps/web in namespace default");
  EXPECT_EQ(observed.size, std::nullopt);
  emit("deployments", workload(3, 0), "ADDED");
  wait_until([&] { return observed.size == 0U; });
  EXPECT_FALSE(observed.failure);
  target().resize(0, 2, {});
  next().reply(200, scale(4, 2));
  wait_until([&] { return observed.size == 2U; });
}

TEST_F(KubernetesDriverTest, ASleepWaitsUntilTheLastSizeHasLanded) {
  const ObservedScale& observed = start();
  target().store({.last_size = 3});
  EXPECT_EQ(observed.stored.last_size, 3);
  target().resize(1, 0, {});
  const Exchange storing = next();
  EXPECT_THAT(storing.target, testing::HasSubstr("/configmaps/rouse.workloads"));
  EXPECT_TRUE(observed.resizing);
  EXPECT_TRUE(target().delays_exit());
  storing.reply(200, R"({"metadata":{"resourceVersion":"2"}})");
  EXPECT_THAT(next().target, testing::HasSubstr("/scale"));
  EXPECT_FALSE(target().delays_exit());
}

TEST_F(KubernetesDriverTest, ASleepIsOffIfAPodAppearsBeforeItIsWritten) {
  const ObservedScale& observed = start();
  target().store({.last_size = 3});
  target().resize(1, 0, {});
  const Exchange storing = next();
  emit("pods",
       R"({"metadata":{"name":"b","uid":"v","resourceVersion":"2","labels":{"app":"web"}}})");
  wait_until([&] { return observed.replicas.size() == 2; });
  storing.reply(200, R"({"metadata":{"resourceVersion":"2"}})");
  wait_until([&] { return !observed.resizing; });
  EXPECT_THAT(requests, testing::IsEmpty());
}

TEST_F(KubernetesDriverTest, ACondemnedPodIsNoEndpointByTheTimeThatItIsNoReplica) {
  objects["statefulsets"] = std::exchange(objects["deployments"], "");
  objects["pods"] = R"({"metadata":{"name":"web-0","uid":"u","labels":{"app":"web"}},)"
                    R"("status":{"conditions":[{"type":"Ready","status":"True"}]}})";
  const ObservedScale& observed = start();
  ASSERT_EQ(endpoints().size(), 1);
  target().on_change([&] { EXPECT_EQ(endpoints().size(), observed.replicas.size()); });
  target().resize(1, 0, {"u"});
  next().reply(200, scale(2, 0));
  wait_until([&] { return observed.replicas.empty(); });
}

TEST_F(KubernetesDriverTest, RefusesAShrinkThatWouldDeleteVolumes) {
  objects["statefulsets"] =
      R"({"metadata":{"name":"db"},"spec":{"replicas":1,"template":{},"volumeClaimTemplates":[{}],)"
      R"("persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}})";
  const ObservedScale& observed =
      start({.workload = config::Workload{"statefulsets", "apps", "db"}});
  EXPECT_EQ(observed.shrink_ban.value().reason, "DeletesVolumes");
  target().resize(1, 0, {});
  EXPECT_FALSE(observed.resizing);
  target().resize(1, 2, {});
  EXPECT_TRUE(observed.resizing);
}

TEST_F(KubernetesDriverTest, StandsBackFromAnAutoscalerThatGoesToZeroItself) {
  const auto autoscaler = [](std::string_view owner, int min) {
    return fmt::format(
        R"({{"metadata":{{"name":"h","resourceVersion":"2","ownerReferences":[{{"kind":"{}","name":"s"}}]}},)"
        R"("spec":{{"minReplicas":{},"scaleTargetRef":{{"kind":"Deployment","name":"web"}}}}}})",
        owner, min);
  };
  objects["deployments"] = workload(1, 0);
  objects["horizontalpodautoscalers"] = autoscaler("Chart", 2);
  const ObservedScale& observed = start();
  EXPECT_EQ(observed.autoscaler_min, 2);
  EXPECT_FALSE(observed.shrink_ban);

  for (const auto& [object, title] :
       {std::pair(autoscaler("ScaledObject", 1), "KEDA's ScaledObject s"),
        std::pair(autoscaler("Chart", 0), "HorizontalPodAutoscaler h")}) {
    emit("horizontalpodautoscalers", object);
    expect_failure(
        observed,
        fmt::format(
            "{} decides whether deployments.apps/web runs at all, so rouse does not wake it",
            title));
    EXPECT_EQ(observed.shrink_ban.value().reason, "OtherAutoscaler");
    std::optional<Failure> foreseen;
    target().preflight([&](std::optional<Failure> failure) { foreseen = std::move(failure); });
    EXPECT_EQ(foreseen, observed.failure);
    target().resize(0, 1, {});
    EXPECT_FALSE(observed.resizing);
  }
}

TEST_F(KubernetesDriverTest, TheTemplateOfAnArgoRolloutIsNotTheWorkload) {
  objects["deployments"] =
      R"({"metadata":{"name":"web","uid":"d"},"spec":{"replicas":0,"selector":{"matchLabels":{"app":"web"}},)"
      R"("template":{"metadata":{"labels":{"app":"web"}}}}})";
  objects["pods"] = "";
  const ObservedScale& observed = start();
  emit("pods", R"({"metadata":{"name":"a","uid":"u","resourceVersion":"2",)"
               R"("labels":{"app":"web","rollouts-pod-template-hash":"x"}},)"
               R"("status":{"conditions":[{"type":"Ready","status":"True"}]}})");
  const ObservedEndpoints& seen = drivers.front().seen();
  wait_until([&] { return seen.failure && observed.failure; });
  EXPECT_THAT(seen.failure->cause, testing::HasSubstr("rollouts.argoproj.io/NAME"));
  EXPECT_EQ(seen.workload, "");
  EXPECT_EQ(seen.endpoints.size(), 1);
  EXPECT_THAT(next().body, testing::HasSubstr("WrongWorkload"));
  target().resize(0, 1, {});
  EXPECT_FALSE(observed.resizing);
}

TEST_F(KubernetesDriverTest, KeepsEndpointsWhileAWatchIsBroken) {
  const ObservedScale& observed = start();
  handle = [](const Exchange&) { return false; };
  watches.at("pods").cut();
  const Exchange again = next();
  EXPECT_TRUE(observed.stale);
  EXPECT_EQ(endpoints().size(), 1);
  target().resize(1, 0, {});
  EXPECT_FALSE(observed.resizing);
  again.begin_stream();
  wait_until([&] { return !observed.stale; });
}

TEST_F(KubernetesDriverTest, AfterAnOutageADeploymentShrinksOnlyToZero) {
  objects["deployments"] = workload(1, 2);
  const ObservedScale& observed = start();
  wait_until([&] { return watches.contains("pods"); });
  EXPECT_EQ(observed.why_frozen, "");
  handle = [](const Exchange&) { return false; };
  watches.at("pods").cut();
  const Exchange again = next();
  wait_until([&] { return observed.stale; });
  again.begin_stream();
  wait_until([&] { return !observed.stale; });
  EXPECT_THAT(observed.why_frozen, testing::HasSubstr("may not know which pod to stop"));
}

TEST_F(KubernetesDriverTest, SaysWhatIsMissingOrAmbiguousUntilItIsMended) {
  objects.clear();
  const ObservedEndpoints& observed = open().seen();
  expect_failure(observed, "there is no Service default/web");
  emit("services", service_with("", "ExternalName"));
  expect_failure(observed, "Service default/web is of type ExternalName, so it has no pods");
  emit("services", service_with(R"({"name":"a","port":1},{"name":"b","port":2})"));
  expect_failure(
      observed,
      "Service default/web has several ports, so set kubernetes.port to one of a (1), b (2)");
  expect_failure(open({.port = "c"}).seen(),
                 "Service default/web has no TCP port c, only a (1), b (2)");
  expect_failure(
      open({.port = "2", .workload = config::Workload{"deployments", "apps", "api"}}).seen(),
      "there is no deployments.apps/api in namespace default");

  emit("services", service_with());
  expect_failure(
      observed,
      "Service default/web selects no Deployment or StatefulSet; set kubernetes.workload");
  emit("deployments", workload(2, 0));
  emit("statefulsets", workload(2, 3));
  expect_failure(observed,
                 "Service default/web selects several workloads, so set kubernetes.workload "
                 "to one of deployments.apps/web, statefulsets.apps/web");
  emit("deployments", workload(3, 0), "DELETED");
  wait_until([&] { return !observed.failure; });
  EXPECT_EQ(observed.workload, "default/statefulsets.apps/web");
  wait_until([&] { return target().observed().size == 3U; });
}

}  // namespace
}  // namespace rouse::activator
