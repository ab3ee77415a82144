#include "config/controller/controller.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/text/base64.h"
#include "config/testing/ingress.h"
#include "config/testing/scripted_cluster.h"

namespace rouse::config {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// Takes the certificate for the one name that it is for.
std::shared_ptr<const KeyPair> read_as_name(const std::string& certificate,
                                            const std::string& key) {
  if (key != "key") {
    throw std::runtime_error("a bad key");
  }
  auto key_pair = std::make_shared<KeyPair>();
  key_pair->names = {certificate};
  return key_pair;
}

constexpr SecretReaders test_secret_readers{.read_key_pair = read_as_name,
                                            .check_authorities = [](const std::string&) {}};

// A kind goes by the end of its path.
class IngressController : public testing::Test, protected ScriptedCluster {
 protected:
  void start(const std::string& settings = "") {
    handle = [this](const Exchange& exchange) { return answer(exchange); };
    loaded = load_for_ingresses("", settings);
    controller.emplace(cluster, *loaded.config, loaded.defaults, test_secret_readers,
                       [this](const Routing& routing) { routings.push_back(routing); });
  }
  void sync() {
    wait_until([this] { return controller->synced(); });
  }

  bool answer(const Exchange& exchange) {
    const std::string path = exchange.target.substr(0, exchange.target.find('?'));
    const std::string kind = path.substr(path.find("/v1/") + 4);
    if (kind.ends_with("events")) {
      events.push_back(kube::Json::parse(exchange.body)["message"].text());
      exchange.reply(201, "{}");
    } else if (exchange.method != "GET" && kind.find("configmaps") != std::string::npos) {
      records.push_back(exchange);
    } else if (exchange.method != "GET" ||
               exchange.target.find("%2Cmetadata.name") != std::string::npos) {
      return false;
    } else {
      serve(kind, exchange);
    }
    return true;
  }

  // By then the controller has acted on all that came before.
  void catch_up() {
    const size_t before = routings.size();
    put("ingresses", ingress("mark", 1, fmt::format(R"("rules":[{{"host":"h{}"}}])", before), own));
    wait_until([&] { return routings.size() > before; });
  }

  static std::string ingress(const std::string& name, int version, const std::string& spec,
                             const std::string& status = "",
                             const std::string& in_class = "rouse") {
    return fmt::format(
        R"({{"metadata":{{"name":"{0}","namespace":"a","uid":"{0}","resourceVersion":"{1}"}},)"
        R"("spec":{{"ingressClassName":"{4}",{2}}},"status":{{"loadBalancer":{{"ingress":[{3}]}}}}}})",
        name, version, spec, status, in_class);
  }
  static std::string secured_by(const std::string& name) {
    return fmt::format(R"("tls":[{{"secretName":"{}"}}])", name);
  }
  static std::string secret(const std::string& name, int version, const std::string& host,
                            const std::string& key = "key") {
    return fmt::format(R"({{"metadata":{{"name":"{}","namespace":"a","resourceVersion":"{}"}},)"
                       R"("data":{{"tls.crt":"{}","tls.key":"{}"}}}})",
                       name, version, encode_base64(host), encode_base64(key));
  }
  [[nodiscard]] bool certifies(const std::string& host) const {
    return routings.back().key_pairs.contains(host);
  }

  const std::string record = "namespaces/kube-system/configmaps";
  const std::string own = R"({"ip":"10.0.0.1"})";
  const std::string broken = R"("defaultBackend":{"service":{"name":"gone","port":{"number":1}}})";

  std::vector<Exchange> records;  // Writes of the ConfigMap.
  std::vector<std::string> events;
  std::vector<Routing> routings;

  Loaded loaded;
  kube::Cluster cluster{loop, http, {.server = server.url()}, kube::Watches::Scope::each_namespace};
  std::optional<Controller> controller;
};

TEST_F(IngressController, WaitsForEveryListAndKeepsItsRoutesThroughAnOutage) {
  items["ingresses"] = ingress("i", 1, broken);
  failures["services"] = 500;
  start();
  wait_until([this] { return failed >= 2; });
  EXPECT_THAT(routings, IsEmpty());
  failures.clear();
  sync();
  ASSERT_THAT(routings, SizeIs(1));
  EXPECT_THAT(routings[0].routes, SizeIs(1));

  failures["ingresses"] = 503;
  watches.at("ingresses").cut();
  wait_until([this, before = failed] { return failed >= before + 2; });
  EXPECT_TRUE(controller->synced());
  EXPECT_THAT(routings, SizeIs(1));
  EXPECT_FALSE(watches.contains("secrets"));
}

TEST_F(IngressController, TellsAtOnceOfAHostThatAReloadTakes) {
  items["ingresses"] = ingress("i", 1, R"("rules":[{"host":"h"}],)" + broken);
  start();
  sync();
  ASSERT_FALSE(routings.back().routes.empty());
  loaded = load_for_ingresses("services: {f: {kubernetes: {}, routes: [{}, {host: h}]}}");
  controller->configure(*loaded.config, loaded.defaults);
  EXPECT_TRUE(routings.back().routes.empty());
}

TEST_F(IngressController, ServesWhatItsRightsAllow) {
  items["namespaces/a/ingresses"] = ingress("i", 1, broken + "," + secured_by("s"));
  failures = {{"ingressclasses", 403},
              {record, 403},
              {"namespaces/b/ingresses", 403},
              {"namespaces/a/secrets", 403}};
  start("namespaces: [a, b]");
  controller->set_leading(true);
  sync();
  EXPECT_THAT(routings.back().routes, SizeIs(1));
  wait_until([this] { return events.size() == 2; });
  EXPECT_THAT(events, Contains(HasSubstr("the Secret \"s\" cannot be read")));
}

TEST_F(IngressController, IsNotReadyWithoutTheRightToListIngresses) {
  failures["ingresses"] = 403;
  start();
  wait_until([this] { return failed >= 2 && watches.size() == 4; });
  EXPECT_FALSE(controller->synced());
}

TEST_F(IngressController, AnOutageAfterARefusalIsNoList) {
  failures["ingresses"] = 403;
  start();
  wait_until([this] { return failed >= 1 && watches.size() == 4; });
  failures["ingresses"] = 500;
  wait_until([this, before = failed] { return failed >= before + 2; });
  EXPECT_FALSE(controller->synced());
  EXPECT_THAT(routings, IsEmpty());
}

TEST_F(IngressController, FetchesSecretsByNamespaceInTurnAndAgainIfRefused) {
  handle = [this](const Exchange& exchange) { return answer(exchange); };
  SecretCache secrets(cluster.client, true, test_secret_readers, [] {});
  secrets.select({{"a", "first"}});
  wait_until([this] { return watches.contains("secrets"); });
  secrets.select({{"a", "x"}, {"a", "y"}, {"b", "z"}});
  const auto fetch_of = [this](const std::string& name) {
    const Exchange fetch = next();
    EXPECT_THAT(fetch.target, testing::EndsWith("name%3D" + name));
    return fetch;
  };
  fetch_of("x").reply(403, "{}");
  fetch_of("z").reply(200, list("1"));
  // On a slow machine the second try may come first.
  for (int left = 2; left > 0; --left) {
    const Exchange fetch = next();
    fetch.reply(200, list("1", secret(fetch.target.substr(fetch.target.size() - 1), 1, "h")));
  }
  wait_until([&] { return secrets.states().at({"a", "x"}).key_pair != nullptr; });
  EXPECT_EQ(secrets.states().at({"a", "x"}).fault, "");
}

TEST_F(IngressController, OnlyTheLeaderWritesAndEachProblemOnce) {
  items["ingresses"] = ingress("i", 1, broken);
  start("publish: {address: 10.0.0.1}");
  sync();
  catch_up();
  EXPECT_THAT(events, IsEmpty());
  EXPECT_THAT(records, IsEmpty());
  EXPECT_THAT(requests, IsEmpty());

  controller->set_leading(true);
  const Exchange patch = next();
  EXPECT_EQ(patch.target, "/apis/networking.k8s.io/v1/namespaces/a/ingresses/i/status");
  EXPECT_EQ(patch.body, R"({"metadata":{"resourceVersion":"1"},)"
                        R"("status":{"loadBalancer":{"ingress":[{"ip":"10.0.0.1"}]}}})");
  patch.reply(500, "{}");
  next().reply(409, "{}");
  catch_up();
  put("ingresses", ingress("i", 2, broken));
  const Exchange again = next();
  EXPECT_THAT(again.body, HasSubstr(R"("resourceVersion":"2")"));
  again.reply(200, "{}");
  put("ingresses", ingress("i", 3, broken, own));
  put("ingresses", ingress("foreign", 4, broken, own, "other"));
  catch_up();

  put("ingresses", ingress("i", 5, broken, own, "other"));
  EXPECT_EQ(next().body,
            R"({"metadata":{"resourceVersion":"5"},"status":{"loadBalancer":{"ingress":[]}}})");
  EXPECT_THAT(requests, IsEmpty());
  EXPECT_THAT(events, ElementsAre(HasSubstr("\"gone\" does not exist")));
}

TEST_F(IngressController, WaitsForTheRecordOfHostsAndWritesOnlyWhatDiffers) {
  items["namespaces/a/ingresses"] = ingress("i", 1, R"("rules":[{"host":"h"},{"host":"g"},{}])");
  items[record] =
      R"({"metadata":{"name":"rouse-hosts-rouse","namespace":"kube-system","resourceVersion":"7"},)"
      R"("data":{"emptied":"e","refusing":" H\r\n","unserved":"g"}})";
  failures = {{record, 500}};
  start("namespaces: [a, emptied, refusing]");
  failures["namespaces/refusing/ingresses"] = 403;
  controller->set_leading(true);
  wait_until([this] { return watches.size() == 9; });
  EXPECT_THAT(routings, IsEmpty());

  failures.erase(record);
  wait_until([this] { return !records.empty(); });
  EXPECT_EQ(records[0].method, "PATCH");
  EXPECT_EQ(records[0].body, R"({"data":{"a":"*\ng\n","emptied":null},)"
                             R"("metadata":{"name":"rouse-hosts-rouse","resourceVersion":"7"}})");
  records[0].reply(500, "{}");
  wait_until([this] { return records.size() == 2; });
  EXPECT_EQ(records[1].body, records[0].body);
}

TEST_F(IngressController, MendsTheRecordOfHostsWhenAnotherChangesIt) {
  const auto recording = [](const std::string& host) {
    return fmt::format(R"({{"metadata":{{"name":"rouse-hosts-rouse","resourceVersion":"7"}},)"
                       R"("data":{{"a":"{}"}}}})",
                       host);
  };
  items["ingresses"] = ingress("i", 1, R"("rules":[{"host":"h"}])");
  items[record] = recording("h");
  start();
  controller->set_leading(true);
  sync();
  EXPECT_THAT(records, IsEmpty());
  put(record, recording("other"));
  wait_until([this] { return !records.empty(); });
  EXPECT_THAT(records[0].body, HasSubstr(R"({"a":"h\n"})"));
}

TEST_F(IngressController, ItsRoutesFollowAnySeriesOfChanges) {
  start();
  sync();
  std::mt19937 random(1);
  std::map<std::string, std::string> hosts;  // By Ingress, which is the order of their routes.
  for (int version = 2; version < 30; ++version) {
    for (auto changes = 1 + (random() % 3); changes > 0; --changes) {
      const std::string name = fmt::format("i{}", random() % 6);
      hosts[name] = fmt::format("h{}-{}", version, name);
      const std::string spec = fmt::format(
          R"("rules":[{{"host":"{}","http":{{"paths":[{{"path":"/","pathType":"Prefix",)"
          R"("backend":{{"service":{{"name":"gone","port":{{"number":1}}}}}}}}]}}}}])",
          hosts[name]);
      const bool deletes = random() % 3 == 0 && hosts.erase(name) > 0;
      put("ingresses", ingress(name, version, spec), deletes ? "DELETED" : "MODIFIED");
    }
    wait_until([&] {
      return std::ranges::equal(routings.back().routes, hosts,
                                [](const RouteEntry& entry, const auto& wanted) {
                                  return entry.route.host == wanted.second;
                                });
    });
  }
}

TEST_F(IngressController, WatchesOnlyTheSecretsThatAreNamed) {
  items["ingresses"] = ingress("i", 1, secured_by("first"));
  items["secrets"] = secret("first", 1, "first.test") + "," + secret("second", 1, "stale.test");
  start();
  controller->set_leading(true);
  sync();
  EXPECT_TRUE(certifies("first.test"));
  EXPECT_THAT(requests, IsEmpty());

  put("secrets", secret("first", 2, "bad.test", "no key"));
  wait_until([this] { return !events.empty(); });
  EXPECT_THAT(events, ElementsAre(HasSubstr("(a bad key); its last sound certificate is served")));
  EXPECT_TRUE(certifies("first.test"));

  const std::weak_ptr<const KeyPair> first = routings.back().key_pairs.at("first.test");
  put("ingresses", ingress("i", 2, secured_by("second")));
  next().reply(429, "{}");
  const Exchange fetch = next();
  EXPECT_EQ(fetch.target,
            "/api/v1/namespaces/a/"
            "secrets?fieldSelector=type%3Dkubernetes.io%2Ftls%2Cmetadata.name%3Dsecond");
  routings.erase(routings.begin(), routings.end() - 1);
  EXPECT_TRUE(first.expired());

  // What the watch says meanwhile is newer.
  put("secrets", secret("second", 3, "second.test"));
  wait_until([this] { return certifies("second.test"); });
  fetch.reply(200, list("1", secret("second", 1, "stale.test")));
  put("ingresses", ingress("j", 3, secured_by("third")));
  next().reply(200, list("1", secret("third", 1, "third.test")));
  wait_until([this] { return certifies("third.test"); });
  EXPECT_TRUE(certifies("second.test"));

  items["secrets"] = secret("third", 1, "third.test");
  watches.at("secrets").chunk(event("ERROR", R"({"code":410})"));
  wait_until([this] { return !certifies("second.test"); });
  EXPECT_TRUE(certifies("third.test"));
}

TEST_F(IngressController, FollowsAnOpaqueSecretAndLeavesTheStatusAloneUntilItIsRead) {
  const auto guarded = [](int version, const std::string& status) {
    const std::string plain = ingress("i", version, R"("defaultBackend":{"service":{}})", status);
    return R"({"metadata":{"annotations":{"rouse/auth.keys.secret":"keys"},)" +
           plain.substr(plain.find("\"name\""));
  };
  const auto keys = [](int version, const std::string& key) {
    return fmt::format(R"({{"metadata":{{"name":"keys","namespace":"a","resourceVersion":"{}"}},)"
                       R"("data":{{"only":"{}"}}}})",
                       version, encode_base64(key));
  };
  const auto options = [this] { return *routings.back().routes.front().route.options; };
  const auto takes = [&](const std::string& key) {
    return options().auth && options().auth->keys->keys.text.view() == key;
  };
  items["ingresses"] = guarded(1, own);
  items["secrets"] = keys(1, "first-key-of-a-client");
  failures["secrets"] = 500;
  start("publish: {address: 10.0.0.1}");
  controller->set_leading(true);
  wait_until([this] { return failed >= 2; });
  EXPECT_FALSE(controller->synced());
  EXPECT_EQ(options().fixed_status, 503);
  EXPECT_THAT(requests, IsEmpty());

  failures.clear();
  sync();
  EXPECT_TRUE(takes("first-key-of-a-client"));
  put("secrets", keys(2, "second-key-of-a-client"));
  wait_until([&] { return takes("second-key-of-a-client"); });
  EXPECT_THAT(watches.at("secrets").target, HasSubstr("type%21%3Dhelm.sh%2Frelease.v1"));
  EXPECT_THAT(requests, IsEmpty());

  watches.at("secrets").chunk(event("DELETED", keys(3, "second-key-of-a-client")));
  const Exchange patch = next();
  EXPECT_THAT(patch.body, HasSubstr(R"("ingress":[])"));
  EXPECT_EQ(routings.back().routes.front().action, RouteEntry::Action::refuse);

  // Another controller's address is not rouse's to remove.
  patch.reply(200, "{}");
  put("ingresses", guarded(2, R"({"ip":"10.0.0.2"})"));
  catch_up();
  catch_up();
  EXPECT_THAT(requests, IsEmpty());
}

TEST_F(IngressController, WaitsForAnEnvironmentsWorkloadsAndIgnoresTheirSizes) {
  const auto worker = [](int size, const std::string& annotations) {
    return fmt::format(R"({{"metadata":{{"name":"worker","namespace":"a","resourceVersion":"2",)"
                       R"("annotations":{{{}}}}},"spec":{{"replicas":{}}}}})",
                       annotations, size);
  };
  const std::string deployments = "namespaces/a/deployments";
  items["namespaces"] = R"({"metadata":{"name":"a","annotations":{"rouse/scale.min":"0"}}})";
  items[deployments] = worker(1, "");
  failures = {{deployments, 500}, {"namespaces/a/cronjobs", 403}};
  start("namespaces: [a]");
  wait_until([this] { return failed >= 3; });
  EXPECT_THAT(routings, IsEmpty());
  EXPECT_THAT(watches.at("namespaces").target, HasSubstr("metadata.name%3Da"));

  failures.erase(deployments);
  sync();
  ASSERT_THAT(routings.back().services, SizeIs(1));
  EXPECT_EQ(routings.back().services[0]->tenancy->environment, "a");
  put(deployments, worker(0, R"("rouse/last-size":"1")"));
  put(deployments, worker(0, R"("rouse/scale":"false")"));
  wait_until([this] { return routings.back().services.empty(); });
  EXPECT_THAT(routings, SizeIs(2));
}

TEST_F(IngressController, InterceptsWithoutAClassOrTheRightToNamespaces) {
  const auto service = [](const std::string& selector) {
    return fmt::format(
        R"({{"metadata":{{"name":"db","namespace":"a","uid":"u","resourceVersion":"2"}},)"
        R"("spec":{{"selector":{{"app":"db"{}}},"ports":[{{"port":1}}]}}}})",
        selector);
  };
  items["services"] = service(R"(,"rouse/intercept":"true")");
  failures["namespaces"] = 403;
  handle = [this](const Exchange& exchange) { return answer(exchange); };
  loaded = load_text("cluster: {advertise: 10.0.0.1}", test_file);
  controller.emplace(cluster, *loaded.config, loaded.defaults, test_secret_readers,
                     [this](const Routing& routing) { routings.push_back(routing); });
  wait_until([this] { return watches.contains("services"); });
  EXPECT_THAT(routings, IsEmpty());
  controller->set_slice_holders({});
  sync();
  ASSERT_THAT(routings.back().private_ports, SizeIs(1));
  EXPECT_FALSE(watches.contains("ingresses"));

  controller->set_slice_holders({.own = {"u"}});
  put("services", service(""));
  wait_until([this] { return routings.back().private_ports.at(0).leaving; });
  controller->set_slice_holders({});
  wait_until([this] { return routings.back().private_ports.empty(); });
}

TEST_F(IngressController, TellsOfAnUnusedAnnotationOnlyIfItStaysSo) {
  handle = [this](const Exchange& exchange) { return answer(exchange); };
  const auto unused = [](const std::vector<std::string>& names) {
    Problems all;
    for (const std::string& name : names) {
      all.add(kube::Reference{.namespace_name = "a", .name = name, .uid = name}, "NoEffect", name);
    }
    return all;
  };
  FakeClock clock;
  ProblemReporter reporter(clock, cluster.events);
  reporter.set_leading(true);
  reporter.report({}, unused({"brief", "lasting"}));
  clock.advance(ProblemReporter::grace - 1ms);
  reporter.report({}, unused({"lasting", "late", "later"}));
  clock.advance(1ms);
  reporter.report({}, unused({"lasting", "later"}));
  clock.advance(ProblemReporter::grace);
  wait_until([this] { return events.size() >= 2; });
  EXPECT_THAT(events, ElementsAre("lasting", "later"));
  EXPECT_FALSE(clock.has_timers());
}

}  // namespace
}  // namespace rouse::config
