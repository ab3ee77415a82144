#include "conformance/soak/soak.h"

#include <algorithm>

#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/gateway_api.h"
#include "conformance/support/harness/metrics.h"

namespace rouse::conformance {
namespace {

// Two replicas from the chart, in front of pods.
class ClusterSoak : public ClusterTest {
 protected:
  static constexpr auto retention = 2s;
  static constexpr const char* image = "localhost/soak-backend:test";

  void SetUp() override {
    ClusterTest::SetUp();
    REQUIRE_TOOL("buildah");
    write_soak_files(certificates, journals(), secrets);
    load_backend_image();
    const auto deploy_backend = [this](const std::string& service) {
      deploy({.name = service, .flags = {"--journal", "/shared/" + service}, .image = image});
    };
    std::ranges::for_each(soak_services, deploy_backend);
    deploy_backend(soak_login);
    if (gateway_definitions() != nullptr) {
      install_gateway_definitions();
    }
    install();
  }

  void TearDown() override {
    cluster_sh({"start", "kube-apiserver"});
    release.reset();
    ClusterTest::TearDown();
  }

  [[nodiscard]] std::filesystem::path journals() const {
    return std::filesystem::path(journal.path()).parent_path();
  }

  static void load_backend_image() {
    const Folder root;
    const std::string copy =
        R"(cp "$0" backend && cp -L --parents $(ldd "$0" | grep -o '/[^ ]*') .)";
    ASSERT_EQ(run({"sh", "-c", copy, SOAK_BACKEND}, {}, root.path()).status, 0);
    cluster_sh({"load-image", image, root.path(), "/backend"});
  }

  void install() {
    release.emplace(namespace_name + "-rouse");
    release->kubectl({"create", "secret", "generic", "front",
                      "--from-file=tls.crt=" + certificates.cert("front"),
                      "--from-file=tls.key=" + certificates.key("front"),
                      "--from-file=" + secrets.path().string()});
    const auto driver_of = [this](const std::string& /*service*/) { return driver(); };
    release->deploy(
        fmt::format(R"(
namespaces: [{}]
intercept: true
gateway: {{serviceType: ClusterIP}}
https: {{defaultSecret: front}}
tcp: [{{port: 5432, service: db}}]
config:
  limits: {{header_bytes: {}}}
  defaults: {{busy: false, scale: {{retention: {}s}}}}
  services: {}
)",
                    namespace_name, header_bytes, retention.count(),
                    soak_services_yaml(driver_of, "/etc/rouse/tls", retention,
                                       "pause: {post: /pause}, resume: {post: /resume}")));
    find_replicas();
  }

  // All of them lead to the same workloads, whose loads must then add up.
  [[nodiscard]] Doors doors() const {
    Doors all{
        {Door::listeners, {release->service(80), release->service(443), release->service(5432)}},
        {Door::intercepted, {.http = intercept("web", "http"), .tcp = intercept("db", "tcp")}}};
    if (gateway_definitions() != nullptr) {
      all[Door::gateway] = open_gateway();
    }
    return all;
  }

  [[nodiscard]] SocketAddress intercept(const std::string& app, const std::string& port) const {
    apply(fmt::format(R"(
apiVersion: v1
kind: Service
metadata: {{name: inner-{0}, annotations: {{rouse/scale: "true"}}}}
spec:
  selector: {{app: {0}, rouse/intercept: "true"}}
  ports: [{{name: {1}, port: 80, targetPort: http}}])",
                      app, port));
    return served_at("inner-" + app);
  }

  [[nodiscard]] Addresses open_gateway() const {
    kubectl({"create", "secret", "tls", "front", "--cert", certificates.cert("front"), "--key",
             certificates.key("front")});
    const auto route = [](const char* kind, const char* app, const char* hostnames) {
      return fmt::format(R"(
---
apiVersion: gateway.networking.k8s.io/v1
kind: {0}
metadata: {{name: {1}, annotations: {{rouse/scale: "true"}}}}
spec: {{parentRefs: [{{name: door}}], rules: [{{backendRefs: [{{name: {1}, port: 80}}]}}], {2}}})",
                         kind, app, hostnames);
    };
    apply(fmt::format(R"(
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {{name: door}}
spec:
  gatewayClassName: {}
  listeners:
    - {{name: http, protocol: HTTP, port: 80}}
    - {{name: https, protocol: HTTPS, port: 443, tls: {{certificateRefs: [{{name: front}}]}}}}
    - {{name: tcp, protocol: TCP, port: 5432}})",
                      release->name()) +
          route("HTTPRoute", "web", "hostnames: [web.test]") +
          route("GRPCRoute", "api", "hostnames: [api.test]") + route("TCPRoute", "db", ""));
    kubectl({"wait", "--for=condition=Programmed", "--timeout=1m", "gateway/door"});
    return {served_at("rouse-door"), served_at("rouse-door", 443), served_at("rouse-door", 5432)};
  }

  // Once the node routes to it.
  [[nodiscard]] SocketAddress served_at(const std::string& service, uint16_t port = 80) const {
    const SocketAddress address{
        .ip = Ip::parse(field("service/" + service, ".spec.clusterIP")).value(), .port = port};
    Soak::await("a route to " + service, [&] { return accepts(address); });
    return address;
  }

  void find_replicas() {
    proxies.clear();
    for (const ChartPod& pod : release->pods()) {
      proxies.push_back({.name = pod.name, .pid = pod.process(), .admin = pod.admin()});
    }
  }

  void follow_logs() {
    for (const ChartPod& pod : release->pods()) {
      release->follow_log(pod);
    }
  }

  static double reloads_of(const Soak::Replica& proxy) {
    return parse_metrics(connect_to(proxy.admin).fetch({.target = "/metrics"}).body)
        .at("rouse_config_reloads_total{result=applied}");
  }

  // A new `header_bytes` turns every connection over.
  void reload() {
    std::map<std::string, double> before;
    for (const Soak::Replica& proxy : proxies) {
      before[proxy.name] = reloads_of(proxy);
    }
    std::string map = release->kubectl({"get", "configmap/rouse", "--output=yaml"});
    const std::string setting = fmt::format("header_bytes: {}", header_bytes);
    map.replace(map.find(setting), setting.size(), fmt::format("header_bytes: {}", ++header_bytes));
    const Folder folder;
    folder.write("map.yaml", map);
    release->kubectl({"replace", "--validate=false", "-f", folder.path() / "map.yaml"});
    // The kubelet updates the files of a pod that has changed at once, and of others in a minute.
    release->kubectl(
        {"annotate", "pods", "--all", "--overwrite", fmt::format("reload={}", header_bytes)});
    for (const Soak::Replica& proxy : proxies) {
      Soak::await("a reload", [&] {
        std::this_thread::sleep_for(200ms);
        return reloads_of(proxy) > before[proxy.name];
      });
    }
  }

  void update() {
    release->kubectl({"rollout", "restart", "deployment/rouse"});
    release->kubectl({"rollout", "status", "deployment/rouse", "--timeout=2m"});
    for (const Soak::Replica& old : proxies) {
      Soak::await("the end of " + old.name, [&] { return !is_alive(old.pid); });
    }
    find_replicas();
    follow_logs();
  }

  void stop_api_server(Soak& soak) {
    // A long one outlasts the Lease.
    outage(soak, soak.between(1s, 30s), {"stop", "kube-apiserver"}, {"start", "kube-apiserver"});
  }

  // Only for pods, so that Kubernetes has nothing to recover from.
  void cut_api_server_off(Soak& soak) {
    outage(soak, soak.between(2s, 5s),
           {"exec", "nft",
            "add table outage; add chain outage pods { type filter hook input priority 0; }; "
            "add rule outage pods ip saddr 10.244.0.2-10.244.0.254 tcp dport 6443 "
            "reject with tcp reset"},
           {"exec", "nft", "delete table outage"});
  }

  // `begin` and `end` are commands of cluster.sh.
  void outage(Soak& soak, Duration span, const Arguments& begin, const Arguments& end) {
    Ledger& ledger = soak.ledger();
    ledger.set_paused("vault", true);
    soak.await_sleep("vault");
    const size_t ended = ledger.ended_calls("vault");
    cluster_sh(begin);
    ledger.set_paused("vault", false);

    std::this_thread::sleep_for(span);
    soak.await_calls("web");
    soak.await_calls("api");
    EXPECT_GT(ledger.open_calls("vault"), 0);
    EXPECT_EQ(ledger.ended_calls("vault"), ended) << "calls that need a wake were not held";

    cluster_sh(end);
    soak.await_calls("vault");
    follow_logs();
  }

  Certificates certificates;
  Folder secrets;
  std::optional<ChartRelease> release;
  std::vector<Soak::Replica> proxies;
  size_t header_bytes = 60'000;
};

TEST_F(ClusterSoak, PodsLoseAndDoubleNoCall) {
  const std::string reloading = "reload";
  const std::string updating = "rolling update of rouse";
  const std::string stopping = "API server stopped";
  const std::string cutting = "API server out of reach";
  Soak::Site site{
      .name = "cluster",
      .doors = doors(),
      .journals = journals(),
      .retention = retention,
      .fewest_waves = 2,
      .spare = {.descriptors = 3},  // Connections to the other replica and the API server.
      .replicas = [this] { return proxies; },
      .process_of =
          [](const SoakBackend& backend) { return ChartPod{.name = backend.host}.process(); },
      .faults = {Soak::killing, Soak::lulling, Soak::dozing, Soak::working, reloading, updating}};
  // A short run shares its cluster with other cases, and leaves outages to ClusterOutage.
  const bool is_long = soak_length() > 0s;
  if (soak_outages() > 0) {
    site.fewest_waves = std::max(site.fewest_waves, soak_outages());
    site.spare.memory_kib = 1024;
    site.faults = {stopping, cutting};
  } else if (is_long) {
    site.faults.push_back(stopping);
  }
  Soak soak(site, certificates);

  const Soak::Fault stop{stopping, [&] { stop_api_server(soak); }};
  const Soak::Fault cut{cutting, [&] { cut_api_server_off(soak); }};
  // Kubernetes' own parts back off for longer after each stop, unless minutes lie between.
  while (soak_outages() > 0 && soak.goes_on()) {
    soak.wave({soak.waves() % 10 == 1 ? stop : cut});
  }
  while (soak.goes_on()) {
    std::vector<Soak::Fault> faults{soak.kill(soak.any_service()), soak.lull(soak.any_service())};
    if (soak.waves() % 2 == 1) {
      faults.insert(faults.end(), {soak.work(), {reloading, [this] { reload(); }}});
    } else {
      faults.push_back(soak.doze());
    }
    if (is_long && soak.waves() % 6 == 1) {
      faults.push_back(stop);
    }
    // Seldom, since only a process that lives long can show a leak.
    if (soak.waves() % 40 == 0) {
      faults.push_back({updating, [this] { update(); }});
    }
    soak.wave(faults);
  }
  soak.report();
}

}  // namespace
}  // namespace rouse::conformance
