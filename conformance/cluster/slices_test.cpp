// rouse's own EndpointSlices, through which the calls to an intercepted Service come to it.

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <future>
#include <iostream>
#include <iterator>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/net/listen.h"
#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/chart_traffic.h"
#include "conformance/cluster/workload_fixture.h"

namespace rouse::conformance {
namespace {

bool api_answers_at(const SocketAddress& address) {
  try {
    return connect_to(address).fetch(request_for("api")).status == 200;
  } catch (const std::runtime_error&) {
    return false;
  }
}

class ClusterSlices : public WorkloadTest {
 protected:
  void deploy_api(const std::string& probe = "") const {
    deploy({.name = "api",
            .container =
                "readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1, " + probe + "}"});
    kubectl({"patch", "service/api", "--patch",
             "metadata: {annotations: {rouse/scale.retention: 1h}}\n"
             "spec: {ports: [{port: 80, name: http}]}"});
    set_key("'true'");
  }

  void set_key(const std::string& value) const {
    kubectl(
        {"patch", "service/api", "--patch", "spec: {selector: {rouse/intercept: " + value + "}}"});
  }

  [[nodiscard]] SocketAddress api() const {
    return {.ip = Ip::parse(field("service/api", ".spec.clusterIP")).value(), .port = 80};
  }

  // Empty if there is no slice.
  [[nodiscard]] std::string of_slice(const std::string& path) const {
    return kubectl({"get", "endpointslice/api.rouse", "--ignore-not-found", "--output",
                    "jsonpath={" + path + "}"});
  }
  [[nodiscard]] std::string number() const { return of_slice(".ports[0].port"); }
  [[nodiscard]] bool slice_goes() const {
    return eventually([this] { return number().empty(); });
  }

  [[nodiscard]] bool comes_to_list(const std::set<std::string>& addresses) const {
    return eventually(
        [&] {
          std::istringstream words(of_slice(".endpoints[*].addresses[0]"));
          return std::set<std::string>(std::istream_iterator<std::string>(words), {}) == addresses;
        },
        1min);
  }

  static std::set<std::string> addresses_of(const ChartRelease& release) {
    std::set<std::string> addresses;
    for (const ChartPod& pod : release.pods()) {
      addresses.insert(pod.ip.text());
    }
    return addresses;
  }

  // On a thread in the network of the pod "caller". The threads that it starts stay there.
  [[nodiscard]] std::future<void> from_pod(const std::function<void()>& calls) const {
    const std::string option = run_in("caller", {}).back();
    return std::async(std::launch::async, [calls, path = option.substr(option.find('=') + 1)] {
      const Descriptor network(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
      ASSERT_EQ(::setns(network.get(), CLONE_NEWNET), 0);
      calls();
    });
  }

  // The nodes learn of a slice a little later than the API server has it.
  void expect_a_call_to_wake_it() const {
    EXPECT_EQ(replicas("deployment/api"), "0");
    from_pod([address = api()] {
      EXPECT_TRUE(eventually([&] { return api_answers_at(address); }));
    }).get();
    ASSERT_EQ(replicas("deployment/api"), "1");
  }

  // Prints what it costs a caller who calls every 10 ms, each time on a new connection. Calls
  // must come to succeed again, for longer than kube-proxy can lag.
  void measure(const std::string& name, const std::function<void()>& change) const {
    std::atomic<bool> changed = false;
    auto calls = from_pod([&, address = api()] {
      int failed = 0;
      Duration slowest{};
      std::optional<Instant> first_failure;
      Instant last_failure;
      const Instant given_up = now() + 1min;
      for (Instant calm_since = now(); now() < calm_since + 2s; std::this_thread::sleep_for(10ms)) {
        const Instant began = now();
        ASSERT_LT(began, given_up) << "calls still fail after " << name;
        if (!api_answers_at(address)) {
          ++failed;
          first_failure = first_failure.value_or(began);
          last_failure = calm_since = now();
        }
        slowest = std::max<Duration>(slowest, now() - began);
        calm_since = changed ? calm_since : now();
      }
      std::cout << fmt::format(
          "[ MEASURED ] {}: {} calls failed within {} ms; the slowest took {} ms\n", name, failed,
          (last_failure - first_failure.value_or(last_failure)) / 1ms, slowest / 1ms);
    });
    change();
    changed = true;
    calls.get();
  }
};

// An install takes long, so this takes one through several steps.
TEST_F(ClusterSlices, TheChartsReplicasComeAndGoAndAServiceOptsOutWithoutAFailedCall) {
  REQUIRE_TOOL("buildah");
  std::string other_namespace = namespace_name + "-other";
  const auto switch_namespaces = [&] { std::swap(namespace_name, other_namespace); };
  kubectl({"create", "namespace", other_namespace});
  for (int count = 0; count < 2; ++count, switch_namespaces()) {
    deploy_api();
    start_caller("caller");
  }
  ChartRelease release(namespace_name + "-rouse");
  release.deploy(
      fmt::format("intercept: true\nnamespaces: [{}, {}]", namespace_name, other_namespace));
  std::set<std::string> numbers;
  for (int count = 0; count < 2; ++count, switch_namespaces()) {
    ASSERT_TRUE(comes_to_list(addresses_of(release)));
    numbers.insert(number());
    ASSERT_NO_FATAL_FAILURE(expect_a_call_to_wake_it());
  }
  EXPECT_EQ(numbers.size(), 2);

  std::optional<SteadyPosts> posts;
  from_pod([&, address = api()] { posts.emplace(address, "api"); }).get();
  const std::vector<ChartPod> old = release.pods();
  release.kubectl({"rollout", "restart", "deployment/rouse"});
  release.kubectl(
      {"wait", "--for=delete", "--timeout=2m", "pod/" + old.at(0).name, "pod/" + old.at(1).name});
  for (const ChartPod& pod : release.pods()) {
    release.follow_log(pod);
  }
  EXPECT_TRUE(comes_to_list(addresses_of(release)));
  EXPECT_TRUE(numbers.contains(number()));
  EXPECT_TRUE(posts->flow());

  const SocketAddress private_port{.ip = release.pods().at(0).ip,
                                   .port = static_cast<uint16_t>(std::stoi(number()))};
  EXPECT_TRUE(api_answers_at(private_port));
  set_key("null");
  EXPECT_TRUE(slice_goes());
  EXPECT_TRUE(eventually([&] { return !api_answers_at(private_port); }, 1min));
  EXPECT_TRUE(posts->flow());
  posts.reset();

  measure("an opt-in", [&] {
    set_key("'true'");
    EXPECT_TRUE(comes_to_list(addresses_of(release)));
  });
  // The older one writes the slices.
  const std::string record = release.field("configmap/rouse-peers-ports", ".data.replicas");
  const ChartPod writer = std::ranges::min(release.pods(), {}, [&](const ChartPod& pod) {
    return record.find(" " + pod.ip.text() + " ");
  });
  std::set<std::string> survivors = addresses_of(release);
  survivors.erase(writer.ip.text());
  const std::string script = SOURCE_FOLDER "/conformance/cluster/cluster.sh";
  const Child versions(
      {script, "exec", "kubectl", "get", "--namespace=" + namespace_name, "endpointslice/api.rouse",
       "--watch", "--output=jsonpath=<{.endpoints[*].addresses[0]}>"},
      {{"CLUSTER_STATE", cluster_state()}});
  ASSERT_TRUE(eventually([&] { return !versions.output().empty(); })) << versions.errors();
  measure("a SIGKILL", [&] { writer.signal(SIGKILL); });
  EXPECT_THAT(versions.output(), HasSubstr("<" + *survivors.begin() + ">"));
  EXPECT_TRUE(comes_to_list(addresses_of(release)));

  // That leaves the slices' owner, so the last replica must empty them.
  release.kubectl({"delete", "deployment/rouse", "--wait=false"});
  EXPECT_TRUE(comes_to_list({}));
  kubectl({"delete", "namespace", other_namespace, "--wait=false"});
}

TEST_F(ClusterSlices, ANumberOutlastsItsReplicaAndItsRecordAndAnOptOutIsNotForgotten) {
  const std::string file = fmt::format(
      "cluster: {{kubeconfig: '{}', ingress_class: {}, namespaces: [{}], advertise: {}, "
      "ports: 21000-21999}}",
      (cluster_state() / "run/admin.kubeconfig").string(), namespace_name, namespace_name, node_ip);
  const auto taken = listen_on({.ip = Ip::parse(node_ip).value(), .port = 21000}, 1);
  deploy_api("initialDelaySeconds: 2");
  std::optional<Rouse> rouse(std::in_place, file);
  ASSERT_TRUE(comes_to_list({node_ip}));
  EXPECT_EQ(number(), "21001");

  kubectl({"delete", "endpointslice/api.rouse"});
  ASSERT_TRUE(comes_to_list({node_ip}));
  rouse.reset();
  EXPECT_EQ(of_slice(".endpoints[*]"), "");

  kubectl({"delete", "--namespace=kube-system", "configmap/rouse-ports-" + namespace_name});
  set_key("null");
  rouse.emplace(file);
  ASSERT_TRUE(comes_to_list({node_ip}));
  EXPECT_EQ(number(), "21001");
  EXPECT_TRUE(comes_to("1", "deployment/api"));
  ASSERT_TRUE(slice_goes());
  EXPECT_EQ(field("endpointslices", ".items[*].endpoints[*].conditions.ready"), "true");

  kubectl({"delete", "service/api"});
  apply(service_manifest("api"));
  set_key("'true'");
  ASSERT_TRUE(comes_to_list({node_ip}));
  EXPECT_NE(number(), "21001");

  // Whoever leaves rouse takes out the annotation too.
  kubectl({"annotate", "service/api", "rouse/scale.retention=0"});
  ASSERT_TRUE(comes_to("0", "deployment/api"));
  kubectl({"patch", "service/api", "--patch",
           "metadata: {annotations: null}\nspec: {selector: {rouse/intercept: null}}"});
  EXPECT_TRUE(slice_goes());
  EXPECT_EQ(field("deployment/api", ".status.replicas"), "1");
}

}  // namespace
}  // namespace rouse::conformance
