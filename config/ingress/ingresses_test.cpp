#include <gmock/gmock.h>

#include <random>

#include "config/controller/translator.h"
#include "config/ingress/certificates.h"
#include "config/ingress/grants/ledger.h"
#include "config/ingress/grants/path_granter.h"
#include "config/ingress/grants/route_granter.h"
#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/testing/ingress.h"

namespace rouse::config::ingress {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;
using testing::StartsWith;

const kube::Ingress::Backend admin_port{.service = "web", .port_name = "admin"};

// The namespaces a and b each have a Service "web".
struct Tenants : TestObjects {
  explicit Tenants(const std::string& file = "", const std::string& cluster = "")
      : TestObjects(file, cluster) {
    service("a");
    service("b");
  }

  std::shared_ptr<const KeyPair> secret(const std::string& namespace_name, const std::string& name,
                                        std::set<std::string> hosts) {
    auto key_pair = std::make_shared<KeyPair>();
    key_pair->names = std::move(hosts);
    return secrets[{namespace_name, name}].key_pair = key_pair;
  }
};

TEST(IngressRoutes, OnlyItsOwnClassIsServedAndTheUnnamedIfItIsTheDefault) {
  Tenants cluster;
  cluster.ingress("b", "other", {"own.test/"}).class_name = "nginx";
  cluster.ingress("a", "own", {"own.test/"});
  cluster.ingress("a", "unnamed", {"unnamed.test/"}).class_name = "";
  EXPECT_THAT(cluster.routes(), ElementsAre("own.test/ a/web:80"));
  cluster.is_default_class = true;
  EXPECT_THAT(cluster.routes(), ElementsAre("own.test/ a/web:80", "unnamed.test/ a/web:80"));
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(IngressRoutes, PathsAreNormalisedAndAPortIsOneServiceByNameOrNumber) {
  Tenants cluster;
  auto& rules =
      cluster.ingress("a", "i", {"h/aaa/", "h/aaa/", "h/%7Ex", "*.h/", "h/n", "h/.*"}).rules;
  rules[1].paths[0].exact = true;
  rules[2].paths[0].backend = {.service = "web", .port_name = "http"};
  rules[3].paths[0].path = "";
  rules[4].paths[0].backend = admin_port;
  EXPECT_THAT(cluster.routes(), ElementsAre("*.h/ a/web:80", "h/ 404", "h/aaa a/web:80",
                                            "h/aaa/$ a/web:80", "h/n a/web:81", "h/~x a/web:80"));
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/i BadPath: ")));
  const Service& service = *cluster.last.routing.services.back();
  EXPECT_EQ(service.driver, Driver(Kubernetes{"a", "web", "81"}));
  EXPECT_EQ(service.tenancy,
            (Tenancy{.routed = true, .created = cluster.services.front().created}));
}

TEST(IngressRoutes, ABackendThatCannotBeUsedKeepsItsRouteFromAWiderOne) {
  Tenants cluster;
  cluster.service("a", "outside").type = kube::Service::Type::external_name;
  cluster.service("b", "foreign");
  auto& rules = cluster.ingress("a", "i", {"h/1", "h/2", "h/3", "h/4", "h/"}).rules;
  rules[0].paths[0].backend.service = "foreign";
  rules[1].paths[0].backend.service = "outside";
  rules[2].paths[0].backend.port_number = 82;
  rules[3].paths[0].backend = {};
  EXPECT_THAT(cluster.routes(),
              ElementsAre("h/ a/web:80", "h/1 503", "h/2 503", "h/3 503", "h/4 503"));
  EXPECT_THAT(cluster.problems(),
              ElementsAre(HasSubstr("is not a Service"), HasSubstr("\"foreign\" does not exist"),
                          HasSubstr("ExternalName"), HasSubstr("has no TCP port 82")));
}

TEST(IngressRoutes, ADefaultBackendYieldsToEveryPath) {
  Tenants cluster;
  auto& first = cluster.ingress("a", "first", {"one/x", "two/x"});
  first.default_backend = admin_port;
  first.rules.push_back({.host = "three"});
  cluster.ingress("a", "second", {"two/"}).rules.push_back({.host = "bare"});
  EXPECT_THAT(cluster.routes(),
              ElementsAre("/ a/web:81", "bare/ 404", "one/ a/web:81", "one/x a/web:80",
                          "three/ a/web:81", "two/ a/web:80", "two/x a/web:80"));

  // Only an Ingress that asks for all hosts has a claim to them.
  cluster.ingress("b", "all").default_backend = admin_port;
  EXPECT_THAT(cluster.routes(), Contains("/ b/web:81"));
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(IngressRoutes, OfTwoEqualRoutesTheOlderWins) {
  Tenants cluster;
  cluster.ingress("a", "z-old", {"h/x", "h/same"});
  cluster.ingress("a", "young", {"h/x/", "h/same"}).rules[0].paths[0].backend = admin_port;
  EXPECT_THAT(cluster.routes(), ElementsAre("h/same a/web:80", "h/x a/web:80"));
  EXPECT_THAT(cluster.last.routing.services, SizeIs(1));
  EXPECT_THAT(cluster.problems(), ElementsAre("a/young RouteTaken: \"h/x\" goes by an earlier "
                                              "route, of the Ingress \"z-old\""));
}

TEST(IngressRoutes, APrefixWithAFinalSlashBeatsOneWithout) {
  Tenants cluster;
  cluster.ingress("a", "i", {"h/x", "h/x/"}).rules[0].paths[0].backend = admin_port;
  EXPECT_THAT(cluster.routes(), ElementsAre("h/x a/web:80"));
}

TEST(IngressRoutes, HaveTheOptionsOfTheirOwnIngressOverThoseOfTheService) {
  TestObjects cluster("defaults: {redirect_https: true}");
  kube::Service& service = cluster.service("a");
  cluster.ingress("a", "old", {"h/old"}).annotations = {{"strip_prefix", "true"}};
  cluster.ingress("a", "plain", {"h/plain"});
  cluster.ingress("a", "young", {"h/young"}).annotations = {{"strip_prefix", "false"},
                                                            {"redirect_https", "false"}};
  const auto options = [&cluster] {
    std::vector<RouteOptions> all;
    for (const RouteEntry& entry : cluster.translate().routes) {
      all.push_back(*entry.route.options);
    }
    return all;
  };
  const auto options_of = [](std::optional<bool> strip_prefix, bool redirect_https) {
    return RouteOptions{.redirect_https = redirect_https, .strip_prefix = strip_prefix};
  };
  EXPECT_THAT(options(), ElementsAre(options_of(true, true), options_of(std::nullopt, true),
                                     options_of(false, false)));
  service.annotations = {{"strip_prefix", "true"}, {"redirect_https", "false"}};
  EXPECT_THAT(options(), ElementsAre(options_of(true, false), options_of(true, false),
                                     options_of(false, false)));
  EXPECT_THAT(cluster.problems(), IsEmpty());

  cluster.ingresses.back().annotations = {{"strip_prefix", "maybe"}};
  EXPECT_EQ(options().back(), (options_of(true, false)));
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("a/young BadAnnotation: rouse/strip_prefix")));
}

TEST(IngressRoutes, HaveALimit) {
  Tenants cluster;
  auto& rules = cluster.ingress("a", "i").rules;
  while (rules.size() <= most_paths_of_an_ingress) {
    rules.push_back(TestObjects::rule(fmt::format("h/{}", rules.size())));
  }
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/i TooMany")));
  EXPECT_THAT(cluster.routes(), Contains(HasSubstr("web")).Times(most_paths_of_an_ingress));
  EXPECT_THAT(cluster.routes(), Contains("h/1000 404"));
}

TEST(IngressRoutes, ANamespaceHasALimitOfItsOwnThatOpensNothing) {
  Tenants cluster;
  cluster.ingress("a", "open", {"h/"});
  auto& bare = cluster.ingress("a", "bare");
  bare.default_backend = admin_port;
  while (bare.rules.size() < most_routes_of_a_namespace) {
    bare.rules.push_back({.host = std::to_string(bare.rules.size())});
  }
  auto& guarded =
      cluster.ingress("a", "guarded", std::vector<std::string>(most_paths_of_an_ingress, "h/x"));
  guarded.rules.push_back(TestObjects::rule("h/admin"));
  guarded.rules.push_back({.host = "guarded"});
  guarded.for_nginx = {{"auth-url", ""}};
  cluster.ingress("b", "young", {"b/"});
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("a/bare TooMany"), StartsWith("a/guarded NotServed"),
                          StartsWith("a/guarded TooMany")));
  const Routing& routing = cluster.last.routing;
  ASSERT_THAT(routing.services, SizeIs(3));
  EXPECT_EQ(std::ranges::count(routing.routes, routing.services[1]->name, &RouteEntry::service),
            most_routes_of_a_namespace - 3);
  EXPECT_EQ(routing.services[2]->name, "b/web:80");
  std::vector<std::string> routes = cluster.routes();
  std::erase_if(routes,
                [](const std::string& route) { return route.find(':') != std::string::npos; });
  EXPECT_THAT(routes, ElementsAre("/ 404", "19997/ 404", "19998/ 404", "19999/ 404", "guarded/ 404",
                                  "h/admin 404", "h/x 404"));
}

TEST(IngressServices, ANamespaceHasALimitOfItsOwn) {
  Tenants cluster;
  for (size_t index = 0; index <= most_services_of_a_namespace; ++index) {
    const std::string name = std::to_string(index);
    cluster.service("a", name);
    cluster.ingress("a", name, {name + "/"}).rules[0].paths[0].backend.service = name;
  }
  cluster.ingress("b", "young", {"b/"});
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/2000 BadBackend")));
  EXPECT_EQ(cluster.last.routing.services.size(), most_services_of_a_namespace + 1);
}

TEST(IngressHosts, BelongToTheOldestNamespace) {
  Tenants cluster;
  cluster.ingress("b", "old", {"h.test/x", "*.wild.test/x", "/x", "kept.new.test/"});
  cluster.ingress("a", "young", {"h.test/y", "in.wild.test/", "/y", "*.new.test/", "own.test/"})
      .default_backend = admin_port;
  cluster.ingress("a", "all").default_backend = admin_port;
  cluster.ingress("b", "more", {"h.test/z", "in.wild.test/z"});
  EXPECT_THAT(cluster.routes(),
              ElementsAre("*.new.test/ a/web:80", "*.wild.test/x b/web:80", "/x b/web:80",
                          "h.test/x b/web:80", "h.test/z b/web:80", "in.wild.test/z b/web:80",
                          "kept.new.test/ b/web:80", "own.test/ a/web:80"));
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("a/all HostTaken: what has no host is not served"),
                          HasSubstr("\"h.test\" belongs to another namespace"),
                          HasSubstr("\"in.wild.test\" is not served"),
                          HasSubstr("the routes without a host belong to another namespace")));
}

TEST(IngressHosts, CannotBeTakenByEditingAnOlderIngress) {
  Tenants cluster;
  auto& old = cluster.ingress("a", "old", {"a.test/"});
  cluster.ingress("b", "young", {"b.test/", "*.b.test/"});
  const auto before = cluster.routes();
  old.rules.push_back(TestObjects::rule("b.test/"));
  old.rules.push_back(TestObjects::rule("x.b.test/"));
  EXPECT_EQ(cluster.routes(), before);
  cluster.ingresses.pop_back();
  EXPECT_THAT(cluster.routes(),
              ElementsAre("a.test/ a/web:80", "b.test/ a/web:80", "x.b.test/ a/web:80"));
}

TEST(IngressHosts, StayThroughAReloadUnlessTheFileTakesThemOrEndsTheirSharing) {
  Tenants cluster("", "shared_hosts: [s.test]");
  auto& old = cluster.ingress("a", "old", {"s.test/a"});
  cluster.ingress("b", "young", {"b.test/", "f.test/", "x.f.test/", "s.test/b"});
  EXPECT_THAT(cluster.routes(), SizeIs(5));
  old.rules.push_back(TestObjects::rule("b.test/"));
  cluster.reload(
      "defaults: {hold: {timeout: 7s}}\n"
      "services: {f: {kubernetes: {}, routes: [{host: f.test, path: /f}, {host: '*.f.test'}]}}");
  EXPECT_THAT(cluster.routes(), ElementsAre("b.test/ b/web:80", "s.test/a a/web:80"));
  EXPECT_EQ(cluster.last.routing.services.at(0)->hold.timeout, 7s);
}

TEST(IngressHosts, StayWithTheirRecordedOwnersAfterARestart) {
  Tenants cluster;
  auto& old = cluster.ingress("a", "old", {"a.test/"});
  cluster.ingress("b", "young", {"b.test/", "*.b.test/", "x.c.test/", "/"}).tls = {{.secret = "s"}};
  const auto of_b = cluster.secret("b", "s", {"b.test", "*.b.test"});
  cluster.secret("a", "s", {"b.test", "*.b.test", "x.b.test"});
  cluster.translate();
  cluster.recorded = cluster.last.owners;

  for (const char* place : {"b.test/", "*.b.test/", "x.b.test/", "*.c.test/", "/"}) {
    old.rules.push_back(TestObjects::rule(place));
  }
  old.tls = {{.secret = "s"}};
  cluster.restart();
  EXPECT_THAT(cluster.routes(),
              ElementsAre("*.b.test/ b/web:80", "*.c.test/ a/web:80", "/ b/web:80",
                          "a.test/ a/web:80", "b.test/ b/web:80", "x.c.test/ b/web:80"));
  const KeyPairs& key_pairs = cluster.last.routing.key_pairs;
  EXPECT_EQ(key_pairs.at("b.test"), of_b);
  EXPECT_EQ(key_pairs.at("*.b.test"), of_b);
  EXPECT_FALSE(key_pairs.contains("x.b.test"));
}

TEST(IngressHosts, GoByTheRecordWhereAPeerSawAnotherOrder) {
  Tenants cluster;
  cluster.ingress("a", "i", {"h/", "x.w/"});
  cluster.translate();
  cluster.ingress("b", "i", {"h/", "*.w/"});
  EXPECT_THAT(cluster.routes(), ElementsAre("*.w/ b/web:80", "h/ a/web:80", "x.w/ a/web:80"));
  cluster.recorded = {{"b", {"h", "*.w"}}};
  EXPECT_THAT(cluster.routes(), ElementsAre("*.w/ b/web:80", "h/ b/web:80"));

  // It yields to the file, and holds nothing that its namespace no longer routes.
  cluster.ingresses.back().rules.erase(cluster.ingresses.back().rules.begin());
  cluster.reload("services: {f: {kubernetes: {}, routes: [{host: '*.w'}]}}");
  EXPECT_THAT(cluster.routes(), ElementsAre("h/ a/web:80"));
  EXPECT_EQ(cluster.last.owners, (HostsByNamespace{{"a", {"h"}}}));
}

TEST(IngressHosts, AreKeptForANamespaceThatCannotBeListed) {
  Tenants cluster;
  cluster.recorded = {{"b", {"h"}}};
  cluster.unlisted = {"b"};
  cluster.ingress("a", "old", {"h/"});
  EXPECT_THAT(cluster.routes(), ElementsAre("h/ 503"));
  EXPECT_EQ(cluster.last.owners, cluster.recorded);
  cluster.unlisted.clear();
  cluster.ingress("b", "young", {"h/"});
  EXPECT_THAT(cluster.routes(), ElementsAre("h/ b/web:80"));
}

TEST(IngressHosts, OfOneNamespaceCannotCrowdAnothersOutOfTheRecord) {
  constexpr size_t line = 250;
  Tenants cluster;
  auto& rules = cluster.ingress("a", "many").rules;
  while (rules.size() * line < most_recorded_bytes) {
    rules.push_back({.host = fmt::format("{:0{}}", rules.size(), line - 1)});
  }
  cluster.ingress("b", "few", {"z/"});
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/many TooMany: some hosts")));
  EXPECT_THAT(cluster.last.owners.at("a"), SizeIs(rules.size() - 1));
  EXPECT_THAT(cluster.last.owners.at("b"), ElementsAre("z"));
}

TEST(IngressHosts, OfTheFileAreItsOwnUnlessShared) {
  Tenants cluster(
      "services: {f: {kubernetes: {}, routes: [{}, {host: f.test}, {host: '*.f.test'}, "
      "{host: s.test, path: /f}, {host: p.test, tls: passthrough}]}}",
      "shared_hosts: [s.test, '*.apps.test']");
  cluster.ingress("a", "i", {"/x", "f.test/x", "x.f.test/", "p.test/"}).default_backend =
      admin_port;
  EXPECT_THAT(cluster.routes(), IsEmpty());
  EXPECT_THAT(cluster.problems(), Contains(HasSubstr("to rouse's configuration file")).Times(4));

  cluster.ingresses.clear();
  cluster.ingress("a", "i", {"s.test/a", "s.test/f", "x.apps.test/a"});
  cluster.ingress("b", "i", {"s.test/a", "s.test/b", "x.apps.test/b"});
  EXPECT_THAT(cluster.routes(), ElementsAre("s.test/a a/web:80", "s.test/b b/web:80",
                                            "x.apps.test/a a/web:80", "x.apps.test/b b/web:80"));
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("of rouse's configuration file"),
                                              HasSubstr("of an Ingress of another namespace")));
}

// The namespace whose routes decide for a name: by the name, else its wildcard, else no host.
std::string decider_of(const Routing& routing, const std::string& name, bool by_any_host) {
  for (const std::string& host : {name, wildcard_over(name), by_any_host ? "" : name}) {
    std::set<std::string> namespaces;
    for (const auto& [route, action, service, overlay, scope] : routing.routes) {
      if (route.host == host && action == RouteEntry::Action::forward) {
        namespaces.insert(service.substr(0, 1));
      }
    }
    if (!namespaces.empty()) {
      return fmt::format("{}", fmt::join(namespaces, "+"));
    }
  }
  return "";
}

TEST(IngressHosts, NothingThatOneTenantAddsTakesANameFromAnother) {
  const std::vector<std::string> hosts{"x.p", "y.p", "*.p", "x.q", "*.q", "x.x.p", "*.x.p", ""};
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    Tenants cluster;
    std::map<std::string, std::string> owners;
    for (int step = 0; step < 12; ++step) {
      if (cluster.ingresses.empty() || random() % 2 == 0) {
        cluster.ingress(random() % 2 == 0 ? "a" : "b", std::to_string(step));
      }
      std::next(cluster.ingresses.begin(), static_cast<int>(random() % cluster.ingresses.size()))
          ->rules.push_back(
              TestObjects::rule(fmt::format("{}/{}", hosts[random() % hosts.size()], step)));
      if (random() % 2 == 0) {
        cluster.recorded = cluster.last.owners;
        cluster.restart();
      }
      const Routing& routing = cluster.translate();
      for (const char* name : {"x.p", "y.p", "z.p", "x.q", "x.x.p", "other"}) {
        ASSERT_LE(decider_of(routing, name, true).size(), 1) << name;
        const std::string owner = decider_of(routing, name, false);
        const std::string before = std::exchange(owners[name], owner);
        ASSERT_TRUE(before.empty() || before == owner) << name << " in round " << round;
      }
    }
  }
}

kube::Ingress::Rule challenge_for(const std::string& host) {
  kube::Ingress::Rule rule = TestObjects::rule(host + "/.well-known/acme-challenge/T-_0");
  rule.paths[0].backend.service = "cm-acme-http-solver-x";
  return rule;
}

TEST(IngressChallenges, ClaimNoHostAndChangeNoOtherRouteOrCertificate) {
  Tenants cluster;
  cluster.service("a", "cm-acme-http-solver-x");
  cluster.secret("a", "s", {"*.w"});
  auto& app = cluster.ingress("a", "app", {"*.w/", "own/"});
  app.default_backend = admin_port;
  app.tls = {{.secret = "s"}};
  const KeyPairs key_pairs = cluster.translate().key_pairs;
  const HostsByNamespace owners = cluster.last.owners;

  app.rules.push_back(challenge_for("x.w"));
  cluster.ingress("a", "solver").rules = {challenge_for("own"), challenge_for("free")};
  cluster.ingress("b", "solver").rules = {challenge_for("y.w"), challenge_for("own")};
  const std::string path = "/.well-known/acme-challenge/T-_0";
  const std::string solver = " a/cm-acme-http-solver-x:80";
  EXPECT_THAT(cluster.routes(),
              ElementsAre("*.w/ a/web:80", "/ a/web:81", "free" + path + "+" + solver,
                          "own/ a/web:80", "own" + path + solver, "x.w" + path + "+" + solver));
  EXPECT_EQ(cluster.last.routing.key_pairs, key_pairs);
  EXPECT_EQ(cluster.last.owners, owners);
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("b/solver HostTaken"), StartsWith("b/solver HostTaken")));
}

// cert-manager appends such a rule. It never adds a path to a rule that has no `http`, so this is
// not a rule of the user's that stands for the default backend.
TEST(IngressChallenges, LeaveALoneDefaultBackendItsClaimToAllHosts) {
  Tenants cluster;
  cluster.service("a", "cm-acme-http-solver-x");
  auto& app = cluster.ingress("a", "app");
  app.default_backend = admin_port;
  cluster.translate();
  const HostsByNamespace owners = cluster.last.owners;
  app.rules.push_back(challenge_for("h"));
  EXPECT_THAT(
      cluster.routes(),
      ElementsAre("/ a/web:81", "h/.well-known/acme-challenge/T-_0+ a/cm-acme-http-solver-x:80"));
  EXPECT_EQ(cluster.last.owners, owners);
}

TEST(IngressChallenges, ASolverInheritsNothing) {
  const auto solver_in = [](Tenants& cluster, const kube::Annotations& annotations) {
    cluster.service("a", "cm-acme-http-solver-x");
    auto& app = cluster.ingress("a", "app", {"h/"});
    app.annotations = annotations;
    app.rules[0].paths.push_back(challenge_for("h").paths[0]);
    const Routing& routing = cluster.translate();
    const Service& solver = *routing.services.front();
    return std::pair(solver,
                     std::ranges::find(routing.routes, solver.name, &RouteEntry::service)->route);
  };
  Tenants plain;
  Tenants set("defaults: {ready: {path: /up}, tls: {}, redirect_https: true, quiet: [{path: /}]}");
  EXPECT_EQ(solver_in(set, {{"scale.retention", "1m"},
                            {"protocol", "http2"},
                            {"strip_prefix", "true"},
                            {"needs", "[web]"},
                            {"kubernetes.workload", "deployment/web"}}),
            solver_in(plain, {}));
  EXPECT_EQ(set.last.routing.services.back()->ready.path, "/up");
  EXPECT_TRUE(set.last.routing.services.back()->scaled());
}

TEST(IngressChallenges, OnlyCertManagersAreOpenOnAnIngressThatRestrictsAccess) {
  Tenants cluster;
  cluster.service("a", "cm-acme-http-solver-x");
  auto& app = cluster.ingress("a", "app", {"h/", "h/.well-known/acme-challenge/app"});
  app.rules.push_back(challenge_for("h"));
  app.for_nginx = {{"auth-url", ""}};
  EXPECT_THAT(cluster.routes(),
              ElementsAre("h/ 404", "h/.well-known/acme-challenge/T-_0 a/cm-acme-http-solver-x:80",
                          "h/.well-known/acme-challenge/app 404"));
}

TEST(IngressCertificates, ComeOnlyFromANamespaceThatRoutesTheHost) {
  Tenants cluster;
  const auto of_a = cluster.secret("a", "wild", {"*.test"});
  const auto of_b = cluster.secret("b", "wild", {"*.test"});
  cluster.ingress("a", "i", {"a.test/"}).tls = {{.hosts = {"*.test"}, .secret = "wild"}};
  cluster.ingress("a", "more", {"more.test/"});
  auto& other = cluster.ingress("b", "i", {"b.test/"});
  EXPECT_THAT(cluster.translate().key_pairs,
              ElementsAre(Pair("*.test", of_a), Pair("a.test", of_a), Pair("b.test", nullptr),
                          Pair("more.test", of_a)));

  other.tls = {{.hosts = {"*.test", "a.test"}, .secret = "wild"}};
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("b/i HostTaken: the Secret \"wild\"")));
  EXPECT_EQ(cluster.last.routing.key_pairs.at("a.test"), of_a);
  EXPECT_EQ(cluster.last.routing.key_pairs.at("b.test"), of_b);
}

TEST(IngressCertificates, ANameWithoutARuleGoesByTheDefaultBackendAndElseByAge) {
  Tenants cluster;
  const auto of_a = cluster.secret("a", "s", {"n"});
  const auto of_b = cluster.secret("b", "s", {"n"});
  cluster.ingress("b", "old").tls = {{.secret = "s"}};
  auto& young = cluster.ingress("a", "young", {"h/"});
  young.tls = {{.secret = "s"}};
  EXPECT_EQ(cluster.translate().key_pairs.at("n"), of_b);
  young.default_backend = admin_port;
  EXPECT_EQ(cluster.translate().key_pairs.at("n"), of_a);
  young.default_backend.reset();
  EXPECT_EQ(cluster.translate().key_pairs.at("n"), of_b);
}

TEST(IngressCertificates, HaveALimit) {
  Tenants cluster;
  auto& tls = cluster.ingress("a", "i").tls;
  tls.assign(most_tls_of_an_ingress, {.secret = "within"});
  tls.push_back({.secret = "beyond"});
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/i TooMany")));
  EXPECT_THAT(cluster.last.secrets, ElementsAre(SecretUse{"a", "within"}));
  tls = {{.hosts = std::vector<std::string>(most_tls_of_an_ingress, "h"), .secret = "within"},
         {.hosts = {"g"}, .secret = "beyond"}};
  EXPECT_THAT(cluster.problems(), ElementsAre(StartsWith("a/i TooMany")));
  EXPECT_THAT(cluster.last.secrets, ElementsAre(SecretUse{"a", "within"}));
}

TEST(IngressCertificates, ABadSecretWarnsAndYieldsToASoundOne) {
  Tenants cluster;
  cluster.secrets[{"a", "gone"}].fault = "does not exist";
  cluster.secret("b", "gone", {"h"});
  const auto sound = cluster.secret("a", "sound", {"h"});
  cluster.ingress("a", "old", {"h/", "g/"}).tls = {
      {.hosts = {"h"}, .secret = "gone"}, {.hosts = {"g"}, .secret = "awaited"}, {.hosts = {"g"}}};
  auto& young = cluster.ingress("a", "young");
  young.tls = {{.secret = "sound"}};
  EXPECT_THAT(cluster.routes(), SizeIs(2));
  EXPECT_THAT(cluster.last.routing.key_pairs, ElementsAre(Pair("g", nullptr), Pair("h", sound)));
  EXPECT_EQ(cluster.last.secrets,
            (std::set<SecretUse>{{"a", "awaited"}, {"a", "gone"}, {"a", "sound"}}));
  young.tls[0].hosts = {"g"};
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("a/old BadSecret: the Secret \"gone\" does not exist"),
                          HasSubstr("\"sound\" is not for \"g\"")));
}

TEST(IngressServices, TheServiceWinsAndThenTheOlderIngress) {
  Tenants cluster;
  cluster.services.front().annotations = {{"scale", "{retention: 1m}"}, {"protocol", "h3"}};
  cluster.ingress("a", "old", {"h/1"}).annotations = {{"scale.retention", "2m"},
                                                      {"hold.requests", "2"}};
  cluster.ingress("a", "young", {"h/2"}).annotations = {
      {"hold.requests", "3"}, {"hold.timeout", "3m"}, {"ready.tcp", "perhaps"}};
  const Service service = *cluster.translate().services.at(0);
  EXPECT_EQ(service.scale.retention, 1min);
  EXPECT_EQ(service.hold, (Hold{.timeout = 3min, .requests = 2}));
  EXPECT_THAT(cluster.problems(),
              ElementsAre(StartsWith("Service a/web BadAnnotation: rouse/protocol"),
                          StartsWith("a/young BadAnnotation: rouse/ready.tcp"),
                          StartsWith("a/young NoEffect: rouse/hold.requests")));
}

TEST(IngressServices, TooManyAnnotationsAreToldOnceAndKeepTheWorkloadUp) {
  Tenants cluster;
  cluster.services.front().annotations = {{"scale.retention", "1m"}};
  auto& annotations = cluster.ingress("a", "i", {"h/"}).annotations;
  while (annotations.size() < 1000) {
    annotations.emplace(fmt::format("hold.x{}", annotations.size()), "1");
  }
  EXPECT_THAT(cluster.problems(), Contains(HasSubstr("takes 64 annotations")).Times(1));
  EXPECT_EQ(cluster.last.routing.services.at(0)->scale.retention, never);
}

// It would sleep with nothing to wake it.
TEST(IngressServices, AnAnnotatedServiceWithoutARouteIsLeftAlone) {
  Tenants cluster;
  cluster.services.front().annotations = {{"scale.retention", "1m"}};
  EXPECT_THAT(cluster.translate().services, IsEmpty());

  auto& ingress = cluster.ingress("a", "i", {"h/"});
  EXPECT_THAT(cluster.translate().services, SizeIs(1));
  ingress.for_nginx = {{"auth-url", ""}};
  EXPECT_THAT(cluster.translate().services, IsEmpty());
  ingress.class_name = "nginx";
  EXPECT_THAT(cluster.translate().services, IsEmpty());
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(IngressServices, KeepTheirPointersUntilTheyChange) {
  Tenants cluster;
  cluster.ingress("a", "i", {"a/"}).annotations = {{"scale.retention", "1m"}};
  auto& changing = cluster.ingress("b", "i", {"b/"});
  const Routing before = cluster.translate();
  changing.addresses = {"10.0.0.1"};
  cluster.ingresses.reverse();
  EXPECT_EQ(cluster.translate(), before);
  changing.annotations = {{"scale.retention", "1m"}};
  EXPECT_EQ(cluster.translate().services.at(0), before.services.at(0));
  EXPECT_TRUE(cluster.last.routing.services.at(1)->scaled());
}

TEST(Translator, AServiceThatIsNeededBecomesOneWithoutAnIngress) {
  TestObjects cluster;
  cluster.service("a");
  cluster.service("a", "db").annotations = {{"scale.retention", "1m"}, {"needs", "[disk:admin]"}};
  cluster.service("a", "disk").annotations = {{"needs", "[a/db:80]"}};
  cluster.service("a", "unneeded").annotations = {{"scale.retention", "1m"}};
  cluster.service("b", "db");
  cluster.ingress("a", "i", {"a/"}).annotations = {{"needs", "[db, db:http, b/db, gone, db:9]"}};
  std::vector<std::string> needs;
  for (const auto& service : cluster.translate().services) {
    needs.push_back(
        fmt::format("{} {} {}", service->name, service->scaled(), fmt::join(service->needs, ",")));
  }
  EXPECT_THAT(needs, testing::ElementsAre("a/db:80 true a/disk:81", "a/disk:81 false ",
                                          "a/web:80 false a/db:80"));
  using testing::HasSubstr;
  EXPECT_THAT(
      cluster.problems(),
      testing::ElementsAre(
          HasSubstr(R"(a/disk BadAnnotation: rouse/needs: there is a cycle: "a/disk:81" needs)"),
          HasSubstr(R"(a/i BadAnnotation: rouse/needs: the Service "b/db" is in another)"),
          HasSubstr("has no TCP port 9"), HasSubstr(R"("gone" does not exist)")));
}

TEST(Translator, SeesACycleOfNeedsThroughTwoServicesOfOneWorkload) {
  TestObjects cluster;
  kube::Service& web = cluster.service("a");
  kube::Service& twin = cluster.service("a", "twin");
  web.selector = twin.selector = {{"app", "web"}};
  web.annotations = {{"needs", "[db, twin]"}};
  cluster.service("a", "db").annotations = {{"needs", "[twin]"}};
  cluster.ingress("a", "i", {"a/"});
  const auto cycle = testing::ElementsAre(testing::HasSubstr(
      R"(a/web BadAnnotation: rouse/needs: there is a cycle: "a/db:80" leads back)"));
  EXPECT_THAT(cluster.problems(), cycle);
  EXPECT_THAT(cluster.last.routing.services.back()->needs, testing::ElementsAre("a/twin:80"));

  twin.selector = {{"app", "other"}};
  EXPECT_THAT(cluster.problems(), testing::IsEmpty());
  web.annotations["kubernetes.workload"] = twin.annotations["kubernetes.workload"] = "deployment/a";
  EXPECT_THAT(cluster.problems(), cycle);
}

}  // namespace
}  // namespace rouse::config::ingress
