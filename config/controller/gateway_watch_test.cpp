#include <fmt/core.h>
#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "config/controller/controller.h"
#include "config/testing/ingress.h"
#include "config/testing/scripted_cluster.h"

namespace rouse::config {
namespace {

// It leaves writes to the test. A kind goes by its version and the end of its path, and its
// definition by "define PLURAL".
class GatewayController : public testing::Test, protected ScriptedCluster {
 protected:
  GatewayController() {
    items = {{"v1/gatewayclasses", object("", "c", R"("controllerName":"rouse/test")")},
             {"v1/gateways", gateway_in("a")},
             {"v1/httproutes", route_in("a")},
             {"v1/services", object("b", "web", R"("ports":[{"port":80}])")}};
  }

  void start(const std::string& settings = "") {
    handle = [this](const Exchange& exchange) { return answer(exchange); };
    loaded = load_for_ingresses(
        "",
        "advertise: 10.0.0.1, gateway_controller: rouse/test, environments: false, " + settings);
    controller.emplace(cluster, *loaded.config, loaded.defaults,
                       SecretReaders{.check_authorities = [](const std::string& /*pem*/) {}},
                       [this](const Routing& routing) { served = routing; });
    controller->set_slice_holders({});
  }
  void sync() {
    wait_until([this] { return controller->synced(); });
  }

  bool answer(const Exchange& exchange) {
    if (exchange.method != "GET") {
      if (exchange.target.ends_with("/events")) {
        exchange.reply(201, "{}");
      }
      return exchange.target.ends_with("/events") ||
             exchange.target.find("configmaps") != std::string::npos;
    }
    std::string kind = exchange.target.substr(exchange.target.find("/v1") + 1);
    if (kind.starts_with("v1/customresourcedefinitions")) {
      kind = "define " + kind.substr(kind.rfind("%3D") + 3);
    }
    kind.resize(kind.find_first_of("?."));
    serve(kind, exchange);
    return true;
  }

  static std::string definition(const std::string& plural, const std::string& version = "v1") {
    return fmt::format(
        R"({{"metadata":{{"name":"{}.gateway.networking.k8s.io","resourceVersion":"2"}},)"
        R"("spec":{{"versions":[{{"name":"{}","served":true}},{{"name":"v1","served":false}}]}},)"
        R"("status":{{"conditions":[{{"type":"Established","status":"True"}}]}}}})",
        plural, version);
  }
  static std::string object(const std::string& namespace_name, const std::string& name,
                            const std::string& spec) {
    return fmt::format(R"({{"metadata":{{"namespace":"{0}","name":"{1}","uid":"{0}/{1}",)"
                       R"("resourceVersion":"1","generation":1}},"spec":{{{2}}}}})",
                       namespace_name, name, spec);
  }
  static std::string gateway_in(const std::string& namespace_name, const std::string& more = "") {
    return object(namespace_name, "g",
                  R"("gatewayClassName":"c","listeners":[{"name":"l","port":80,"protocol":"HTTP")" +
                      more + "}]");
  }
  static std::string route_in(const std::string& namespace_name) {
    return object(namespace_name, "r",
                  R"("parentRefs":[{"name":"g","namespace":"a"}],)"
                  R"("rules":[{"backendRefs":[{"name":"web","namespace":"b","port":80}]}])");
  }

  void install() {
    for (const std::string plural : {"gatewayclasses", "gateways", "httproutes"}) {
      items["define " + plural] = definition(plural);
    }
  }
  void wait_for_routes(size_t count) {
    wait_until([&] { return served.routes.size() == count; });
  }

  Routing served;

  Loaded loaded;
  kube::Cluster cluster{loop, http, {.server = server.url()}, kube::Watches::Scope::cluster};
  std::optional<Controller> controller;
};

TEST_F(GatewayController, WatchesOneDefinitionUntilItComesAndAfterItGoes) {
  start();
  sync();
  EXPECT_TRUE(asked.contains("define gatewayclasses"));
  EXPECT_FALSE(asked.contains("define gateways"));
  EXPECT_FALSE(asked.contains("v1/gatewayclasses"));

  install();
  put("define gatewayclasses", definition("gatewayclasses"));
  wait_for_routes(1);
  EXPECT_FALSE(asked.contains("v1/grpcroutes"));

  items["v1/grpcroutes"] =
      object("a", "r", R"("hostnames":["h"],"parentRefs":[{"name":"g"}],"rules":[{}])");
  put("define grpcroutes", definition("grpcroutes"));
  wait_for_routes(2);
  put("define httproutes", definition("httproutes"), "DELETED");
  wait_for_routes(1);
  put("define gatewayclasses", definition("gatewayclasses"), "DELETED");
  wait_for_routes(0);
  EXPECT_TRUE(served.gateway_ports.empty());
}

TEST_F(GatewayController, ServesAndWritesNothingUntilEveryKindIsListed) {
  start();
  controller->set_leading(true);
  sync();
  install();
  failures["v1/httproutes"] = 500;
  put("define gatewayclasses", definition("gatewayclasses"));
  wait_until([this] { return asked["v1/httproutes"] >= 2; });
  EXPECT_TRUE(served.gateway_ports.empty());
  EXPECT_TRUE(requests.empty());

  failures.clear();
  wait_until([this] { return requests.size() == 4; });  // A Service, and three statuses.
  EXPECT_EQ(served.routes.size(), 1);
}

TEST_F(GatewayController, IsReadyWithoutTheRightToSeeDefinitions) {
  install();
  failures["define gatewayclasses"] = 403;
  start();
  sync();
  EXPECT_TRUE(served.gateway_ports.empty());
}

TEST_F(GatewayController, LeavesOutANamespaceWhosePoliciesItMayNotRead) {
  install();
  items["define backendtlspolicies"] = definition("backendtlspolicies");
  items["v1/namespaces/a/gateways"] = gateway_in("a");
  items["v1/namespaces/b/gateways"] = gateway_in("b");
  failures["v1/namespaces/b/backendtlspolicies"] = 403;
  start("namespaces: [a, b]");
  sync();
  EXPECT_EQ(served.gateway_ports.size(), 1);
  failures.clear();
  wait_until([this] { return served.gateway_ports.size() == 2; });
}

TEST_F(GatewayController, KeepsItsGrantsWhileTheirVersionChanges) {
  install();
  items["define referencegrants"] = definition("referencegrants", "v1beta1");
  items["v1beta1/referencegrants"] =
      object("b", "grant",
             R"("from":[{"group":"gateway.networking.k8s.io","kind":"HTTPRoute","namespace":"a"}],)"
             R"("to":[{"group":"","kind":"Service"}])");
  start();
  sync();
  ASSERT_EQ(served.services.size(), 1);

  failures["v1/referencegrants"] = 500;
  put("define referencegrants", definition("referencegrants"));
  wait_until([this] { return asked["v1/referencegrants"] >= 2; });
  EXPECT_EQ(served.services.size(), 1);
  failures.clear();
  wait_until([this] { return served.services.empty(); });  // The new list has no grant.
}

TEST_F(GatewayController, WatchesTheConfigMapsOnlyOfANamespaceThatHasAnAuthorityInOne) {
  install();
  items["v1/gateways"] =
      object("a", "g",
             R"("gatewayClassName":"c","listeners":[{"name":"l","port":1,"protocol":"HTTPS"}],)"
             R"("tls":{"frontend":{"default":{"validation":{"caCertificateRefs":)"
             R"([{"kind":"ConfigMap","name":"ca"}]}}}})");
  start();
  sync();
  EXPECT_FALSE(asked.contains("v1/configmaps"));
  put("v1/namespaces/a/configmaps",
      R"({"metadata":{"namespace":"a","name":"ca","resourceVersion":"2"},"data":{"ca.crt":"x"}})");
  wait_until([this] {
    const auto& clients = served.gateway_ports.at(0).client_certificates;
    return clients && clients->authorities.size() == 1;
  });
}

TEST_F(GatewayController, ReadsTheLabelsOfNamespacesWithoutMakingEnvironments) {
  install();
  items["v1/gateways"] = gateway_in(
      "a",
      R"(,"allowedRoutes":{"namespaces":{"from":"Selector","selector":{"matchLabels":{"k":"v"}}}})");
  start();
  sync();
  EXPECT_TRUE(served.routes.empty());
  put("v1/namespaces", R"({"metadata":{"name":"a","resourceVersion":"2","labels":{"k":"v"},)"
                       R"("annotations":{"rouse/scale.retention":"1m"}}})");
  wait_for_routes(1);
  EXPECT_TRUE(served.services.empty());
  EXPECT_FALSE(asked.contains("v1/cronjobs"));
}

}  // namespace
}  // namespace rouse::config
