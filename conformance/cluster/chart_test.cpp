#include <csignal>
#include <functional>
#include <list>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/chart_traffic.h"
#include "conformance/support/harness/tls.h"

namespace rouse::conformance {
namespace {

// An install takes long, so each case makes one and takes it through several steps.
class ClusterChart : public ClusterTest {
 protected:
  static constexpr auto retention = 3s;

  void SetUp() override {
    ClusterTest::SetUp();
    REQUIRE_TOOL("buildah");
    certificates.issue({.name = "web", .hosts = "DNS:web.test"});
  }

  [[nodiscard]] Arguments creating_tls_secret() const {
    return {"create",
            "secret",
            "tls",
            "web",
            "--cert=" + certificates.cert("web"),
            "--key=" + certificates.key("web")};
  }

  // A Deployment, its Service, and an Ingress for NAME.test.
  void expose(const ChartRelease& release, const std::string& name, const std::string& annotations,
              const std::string& more = "") const {
    deploy({.name = name,
            .container = "readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}",
            .pod = "terminationGracePeriodSeconds: 300"});
    apply(fmt::format(R"(
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{name: {0}, annotations: {{{2}}}}}
spec:
  ingressClassName: {1}
  rules:
  - host: {0}.test
    http:
      paths: [{{path: /, pathType: Prefix, backend: {{service: {{name: {0}, port: {{number: 80}}}}}}}}]
  {3})",
                      name, release.name(), annotations, more));
  }

  [[nodiscard]] bool reaches(const std::string& size, const std::string& name = "web") const {
    return comes_true("--for=jsonpath={.spec.replicas}=" + size, "deployment/" + name);
  }

  [[nodiscard]] bool comes_true(const std::string& condition, const std::string& object) const {
    try {
      kubectl({"wait", "--timeout=1m", condition, object});
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  static Response get(const SocketAddress& address, const std::string& host = "web.test") {
    return connect_to(address).fetch(request_for(host));
  }

  [[nodiscard]] Response get_over_tls(const SocketAddress& address) const {
    Connection connection = connect_to(address);
    EXPECT_EQ(start_tls(connection, certificates, {.server_name = "web.test"}).certificate, "web");
    return connection.fetch(request_for("web.test"));
  }

  static void expect_woken(const Response& response) {
    EXPECT_EQ(verdict(response), "200");
    EXPECT_THAT(response.headers.get("Server-Timing").value_or(""), StartsWith("rouse-wake"));
  }

  static std::vector<std::string> complaints_about_rights(const ChartRelease& release) {
    std::istringstream log(release.logs());
    std::vector<std::string> complaints;
    for (std::string line; std::getline(log, line);) {
      if (line.find("lacks the RBAC right") != std::string::npos) {
        complaints.push_back(line);
      }
    }
    return complaints;
  }

  // ClusterTutorial does the same over plain HTTP.
  void expect_sleep_and_a_wake_over_tls(const ChartRelease& release) const {
    kubectl({"scale", "deployment/web", "--replicas=1"});
    journal.wait_for("term");
    ASSERT_TRUE(reaches("0"));
    expect_woken(get_over_tls(release.service(443)));
    ASSERT_TRUE(reaches("0"));
    journal.wait_for("term", 1);
  }

  void expect_published_address(const ChartRelease& release) const {
    release.kubectl({"patch", "service/rouse", "--subresource=status", "--patch",
                     R"({"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.7"}]}}})"});
    EXPECT_TRUE(
        comes_true("--for=jsonpath={.status.loadBalancer.ingress[0].ip}=192.0.2.7", "ingress/web"));
  }

  static void expect_peers_to_need_the_token(const ChartPod& pod) {
    for (const Fields& headers : {Fields{}, Fields{{"Authorization", "Bearer wrong"}}}) {
      const Request report{
          .method = "POST", .target = "/v1/peers/exchange", .headers = headers, .body = "{}"};
      EXPECT_EQ(connect_to(pod.admin()).fetch(report).status, 401);
    }
  }

  void expect_to_outlive_the_holder(ChartRelease& release) const {
    const std::string identity = release.lease_holder();
    std::vector<ChartPod> pods = release.pods();
    ASSERT_EQ(pods.size(), 2);
    if (!identity.starts_with(pods[0].name + "_")) {
      std::swap(pods[0], pods[1]);
    }
    const ChartPod& holder = pods[0];
    const ChartPod& follower = pods[1];
    ASSERT_THAT(identity, StartsWith(holder.name + "_"));

    const size_t stops = journal.count("term");
    const auto none_stopped = [&] { return journal.count("term") == stops; };
    std::list<EndlessStream> load;
    while (load.size() < 4) {  // The one that waits for the wake is not counted.
      load.emplace_back(follower.http(), "web.test");
    }
    ASSERT_TRUE(reaches("2"));
    EXPECT_TRUE(throughout(retention + 1s, none_stopped));

    // Frozen first, so that the kubelet cannot bring it back before the wake.
    holder.signal(SIGSTOP);
    Connection waking = connect_to(follower.http());
    waking.send(request_for("other.test"));
    EXPECT_TRUE(reaches("1", "other"));
    EXPECT_EQ(release.lease_holder(), identity);
    holder.signal(SIGKILL);
    expect_woken(waking.read_response());

    ASSERT_TRUE(eventually([&] { return release.lease_holder() != identity; }));
    EXPECT_TRUE(throughout(retention + 1s, none_stopped));
    release.follow_log(holder);
    // The follower's last report of load may be a little older than its end.
    const Instant load_ends = now();
    load.clear();
    EXPECT_GE(journal.wait_for("term", stops).time - load_ends, retention - 1s);
    ASSERT_TRUE(reaches("0"));
  }

  void expect_no_loss_in_an_update_of_the_app(const SocketAddress& service) const {
    // The pods that are replaced finish their requests, as an app must.
    kubectl({"set", "env", "deployment/web", "EXIT_DELAY=never"});
    const EndlessStream stream(service, "web.test");
    const SteadyPosts posts(service, "web.test");
    kubectl({"rollout", "status", "deployment/web", "--timeout=1m"});

    const size_t stops = journal.count("term");
    kubectl({"set", "env", "deployment/web", "EXIT_DELAY-"});
    kubectl({"rollout", "status", "deployment/web", "--timeout=1m"});
    journal.wait_for("term", stops);
    EXPECT_TRUE(stream.flows());
    EXPECT_TRUE(posts.flow());
  }

  void expect_no_loss_in_an_upgrade(ChartRelease& release) const {
    const std::vector<ChartPod> old_pods = release.pods();
    const std::string token = release.field("secret/rouse-admin", ".data.token");
    const EndlessStream stream(release.service(), "web.test");
    {
      const SteadyPosts posts(release.service(), "web.test");
      release.deploy("config: {defaults: {busy: false}, log: {format: json}}");
      for (const ChartPod& pod : old_pods) {
        EXPECT_TRUE(eventually([&] { return !accepts(pod.http()); })) << pod.name;
      }
      EXPECT_TRUE(posts.flow());
    }
    EXPECT_THAT(release.logs(), HasSubstr(R"("message":"listening on)"));
    EXPECT_EQ(release.field("secret/rouse-admin", ".data.token"), token);

    // Now only a terminating replica knows that the workload is in use.
    std::this_thread::sleep_for(retention + 1s);
    EXPECT_TRUE(stream.flows());
    EXPECT_NE(replicas(), "0");
  }

  void intercept(const std::string& name, const std::string& value) const {
    kubectl({"patch", "service/" + name, "--patch",
             fmt::format(R"({{"spec":{{"selector":{{"rouse/intercept":{}}}}}}})", value)});
  }

  [[nodiscard]] std::string slices_of_rouse() const {
    return kubectl({"get", "endpointslices", "--output=name",
                    "--selector=endpointslice.kubernetes.io/managed-by=rouse"});
  }

  static std::string refusal_of(const std::function<void()>& step) {
    try {
      step();
      return "";
    } catch (const std::runtime_error& refusal) {
      return refusal.what();
    }
  }

  void expect_a_pin_to_outlive_an_upgrade(ChartRelease& release, const std::string& values) const {
    release.exec({"wake", "db", "--for", "1h"});
    const std::string woken = field("deployment/db", ".metadata.generation");
    release.deploy(values + "podAnnotations: {upgraded: 'yes'}");
    for (const ChartPod& pod : release.pods()) {
      EXPECT_THAT(release.kubectl({"exec", pod.name, "--", "rouse", "why", "db"}),
                  HasSubstr("pinned for 5"));
    }
    EXPECT_EQ(field("deployment/db", ".metadata.generation"), woken);
  }

  Certificates certificates;
};

TEST_F(ClusterChart, ServesTheClusterFromInstallToUninstall) {
  ChartRelease release(namespace_name + "-rouse");
  kubectl(creating_tls_secret());
  expose(release, "web",
         fmt::format("rouse/scale.retention: {}s, rouse/scale.max: '2', rouse/scale.target: '2'",
                     retention.count()),
         "tls: [{hosts: [web.test], secretName: web}]");
  expose(release, "other", "rouse/scale.retention: 1h");
  EXPECT_THAT(release.deploy("config: {defaults: {busy: false}}"), HasSubstr("rouse wake --all"));

  ASSERT_NO_FATAL_FAILURE(expect_sleep_and_a_wake_over_tls(release));
  expect_published_address(release);
  expect_peers_to_need_the_token(release.pods().at(0));
  ASSERT_NO_FATAL_FAILURE(expect_to_outlive_the_holder(release));
  expect_no_loss_in_an_update_of_the_app(release.service());
  expect_no_loss_in_an_upgrade(release);
  ASSERT_TRUE(reaches("0"));
  EXPECT_THAT(complaints_about_rights(release), testing::IsEmpty());

  kubectl({"annotate", "ingress/web", "--overwrite", "rouse/scale.retention=1h"});
  EXPECT_EQ(replicas(), "0");
  release.uninstall();
  EXPECT_EQ(replicas(), "1");
  EXPECT_EQ(replicas("deployment/other"), "1");
  kubectl({"delete", "deployment/web", "--wait=false"});
  kubectl({"delete", "pods", "--all", "--now", "--wait=false"});
}

TEST_F(ClusterChart, ServesChosenNamespacesWithNoClusterRole) {
  ChartRelease release(namespace_name + "-rouse");
  release.kubectl(creating_tls_secret());
  release.kubectl({"create", "secret", "generic", "own", "--from-literal=token=" + namespace_name});
  release.kubectl({"create", "ingress", "unserved", "--class=" + release.name(),
                   "--rule=unserved.test/*=hook-target:9901"});
  expose(release, "web", "rouse/scale.retention: 1s");
  deploy({.name = "db"});
  expose(release, "three", "rouse/scale.retention: 1s");
  kubectl({"scale", "deployment/three", "--replicas=3"});
  const std::string values = fmt::format(R"(
namespaces: [{0}]
admin: {{existingSecret: own}}
https: {{defaultSecret: web}}
publish: {{address: lb.test}}
tcp: [{{port: 5432, service: db}}]
config:
  defaults: {{busy: false}}
  log: {{access: off}}
  services: {{db: {{kubernetes: {{namespace: {0}}}, scale: {{retention: 1s}}}}}}
)",
                                         namespace_name);
  EXPECT_THAT(release.deploy(values), HasSubstr("get secret own --output"));
  EXPECT_THAT(kubectl({"get", "clusterroles,clusterrolebindings", "--output=name"}),
              Not(HasSubstr(release.name())));
  EXPECT_EQ(release.field("secret/rouse-admin", ".metadata.name"), "");

  const SocketAddress service = release.service();
  ASSERT_TRUE(eventually([&] { return accepts(service); }));
  EXPECT_EQ(verdict(get(service, "unserved.test")), "404 no_route");
  expect_woken(get_over_tls(release.service(443)));
  EXPECT_EQ(get(release.service(5432)).body, "hello");
  EXPECT_TRUE(comes_true("--for=jsonpath={.status.loadBalancer.ingress[0].hostname}=lb.test",
                         "ingress/web"));
  ASSERT_TRUE(reaches("0") && reaches("0", "db"));

  EXPECT_THAT(release.exec({"status"}), HasSubstr(namespace_name + "/web:"));
  EXPECT_TRUE(comes_true(R"(--for=jsonpath={.data.deployment\.web})", "configmap/rouse.status"));
  ASSERT_TRUE(reaches("0", "three"));
  expect_a_pin_to_outlive_an_upgrade(release, values);
  EXPECT_THAT(complaints_about_rights(release), testing::Each(HasSubstr("list ingressclasses")));

  release.uninstall();
  EXPECT_EQ(replicas(), "1");
  EXPECT_EQ(replicas("deployment/three"), "3");
}

TEST_F(ClusterChart, StaysWhileAServiceDependsOnItAndLeavesNoSliceIfForced) {
  ChartRelease release(namespace_name + "-rouse");
  deploy({.name = "api"});
  intercept("api", R"("true")");
  kubectl({"create", "cronjob", "report", "--image=none", "--schedule=0 0 29 2 *"});
  kubectl({"annotate", "namespace/" + namespace_name, "rouse/scale.retention=1s"});
  const std::string values =
      fmt::format("replicas: 1\nnamespaces: [{}]\nenvironments: true\n", namespace_name);
  release.deploy(values + "intercept: true");
  ASSERT_NE(slices_of_rouse(), "");

  const std::string api = namespace_name + "/api";
  EXPECT_THAT(refusal_of([&] { release.deploy(values); }), HasSubstr("selectors: " + api));
  EXPECT_THAT(refusal_of([&] { release.uninstall(); }), HasSubstr(api + " has rouse/intercept"));
  EXPECT_NE(slices_of_rouse(), "");
  EXPECT_THAT(release.helm({"status", "rouse"}), HasSubstr("STATUS: uninstalling"));
  release.helm({"rollback", "rouse", "1"});
  EXPECT_THAT(release.helm({"status", "rouse"}), HasSubstr("STATUS: deployed"));

  // What the two hooks do once the key has gone.
  ASSERT_TRUE(comes_true("--for=jsonpath={.spec.suspend}=true", "cronjob/report"));
  intercept("api", "null");
  EXPECT_TRUE(
      eventually([&] { return refusal_of([&] { release.exec({"can-uninstall"}); }).empty(); }));
  release.exec({"wake", "--all", "--for", "10m"});
  EXPECT_EQ(field("cronjob/report", ".spec.suspend"), "false");
  EXPECT_EQ(slices_of_rouse(), "");
  EXPECT_THAT(complaints_about_rights(release), testing::Each(HasSubstr("list ingressclasses")));

  EXPECT_EQ(
      field("clusterrole/" + release.name() + ":rouse:slices", ".metadata.ownerReferences[*].uid"),
      field("namespace/" + release.name(), ".metadata.uid"));

  // Frozen, it cannot take its slice away itself.
  intercept("api", R"("true")");
  ASSERT_TRUE(eventually([&] { return !slices_of_rouse().empty(); }));
  const ChartPod pod = release.pods().at(0);
  pod.signal(SIGSTOP);
  release.helm({"uninstall", "rouse", "--no-hooks"});
  EXPECT_TRUE(eventually([&] { return slices_of_rouse().empty(); }));
  pod.signal(SIGKILL);
}

TEST_F(ClusterChart, RefusesBadValuesAndGrantsWideRightsOnlyIfAsked) {
  const auto render = [](const std::string& values) {
    try {
      return cluster_sh({"exec", "helm", "template", chart_folder, "--set=image.repository=rouse",
                         "--set=" + values});
    } catch (const std::runtime_error& refusal) {
      return std::string(refusal.what());
    }
  };
  EXPECT_THAT(render("image.repository="), HasSubstr("set image.repository"));
  EXPECT_THAT(render("replica=3"), HasSubstr("'replica' not allowed"));
  EXPECT_THAT(render("config.timeouts.drain=1h"), HasSubstr("shutdown.drainSeconds"));

  EXPECT_THAT(render("https.enabled=false"),
              testing::AllOf(HasSubstr("kind: ClusterRole"), Not(HasSubstr("[secrets]")),
                             Not(HasSubstr("nodes/proxy")),
                             HasSubstr("[deployments], verbs: [list, watch]}"),
                             Not(HasSubstr("kind: PodMonitor"))));
  EXPECT_THAT(render("rbac.patchWorkloads=true"),
              HasSubstr("[deployments], verbs: [list, watch, patch]}"));
  EXPECT_THAT(render("intercept=false,environments=false"),
              Not(testing::ContainsRegex("delete]|networkpolicies|namespaces[],]|cronjobs")));
  EXPECT_THAT(render("gateway.enabled=false"), Not(HasSubstr("gateway")));
  EXPECT_THAT(render("gateway.enabled=true,intercept=false"), HasSubstr("needs intercept=true"));
  EXPECT_THAT(
      render("rbac.kubelet=proxy,podMonitor.enabled=true,shutdown.drainSeconds=1000,"
             "rbac.workloadKinds[0].group=argoproj.io,rbac.workloadKinds[0].resource=rollouts"),
      testing::AllOf(HasSubstr("nodes/proxy"), HasSubstr("kind: PodMonitor"),
                     HasSubstr("rollouts/scale"),
                     HasSubstr("terminationGracePeriodSeconds: 1072")));
}

}  // namespace
}  // namespace rouse::conformance
