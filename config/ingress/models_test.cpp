// The annotations for models and for dozing.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// The host "h" is shared by the namespaces a and b, and the file has a model under /file there.
class ModelIngresses : public testing::Test, public TestObjects {
 public:
  ModelIngresses()
      : TestObjects("services: {own: {kubernetes: {}, routes: [{host: h, path: /file, model: m}]}}",
                    "shared_hosts: [h]") {
    service("a");
    service("b");
  }

  kube::Ingress& model(const std::string& namespace_name, const std::string& name,
                       const std::string& names, const std::string& place = "h/v1") {
    kube::Ingress& made = ingress(namespace_name, name, {place});
    made.annotations["model"] = names;
    return made;
  }

  // Each route as "MODELS SERVICE".
  std::vector<std::string> table() {
    std::vector<std::string> lines;
    for (const RouteEntry& entry : translate().routes) {
      lines.push_back(fmt::format("{} {}", fmt::join(entry.route.models, "|"), entry.service));
    }
    return lines;
  }
};

TEST_F(ModelIngresses, OfOneNamespaceShareAPathAndMayRenameTheirModel) {
  model("a", "one", "llama:8b, gpt-4o");
  model("a", "two", "[org/code]").annotations["rewrite.host"] = "inner";
  services.front().annotations["rewrite.model"] = "/models/x.gguf";
  ingress("a", "rest", {"h/v1"});
  EXPECT_THAT(table(),
              UnorderedElementsAre("llama:8b|gpt-4o a/web:80", "org/code a/web:80", " a/web:80"));
  EXPECT_THAT(problems(), IsEmpty());
  for (const RouteEntry& entry : translate().routes) {
    EXPECT_EQ(entry.route.options->rewrite.value().model, "/models/x.gguf");
  }
}

TEST_F(ModelIngresses, JoinNoPathOfAnotherNamespaceOrOfTheFile) {
  ingress("a", "plain", {"h/plain"});
  model("a", "one", "m");
  model("b", "beside-plain", "n", "h/plain");
  model("b", "beside-model", "n");
  ingress("b", "fallback", {"h/v1"});
  model("b", "beside-file", "n", "h/file");
  ingress("b", "file-fallback", {"h/file"});
  EXPECT_THAT(table(), UnorderedElementsAre(" a/web:80", "m a/web:80"));
  EXPECT_THAT(problems(), testing::AllOf(testing::SizeIs(5), testing::Each(HasSubstr("Taken"))));
}

TEST_F(ModelIngresses, GiveANameToTheOlderUnlessThatWouldGetRoundAGuard) {
  model("a", "one", "m, n");
  kube::Ingress& younger = model("a", "two", "o, n");
  EXPECT_THAT(table(), ElementsAre("m|n a/web:80"));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr(R"(earlier route, of the Ingress "one")")));
  younger.annotations["allow"] = "10.0.0.0/8";
  EXPECT_THAT(table(), ElementsAre("m|n "));
  younger.annotations["model"] = "o";
  younger.annotations.erase("allow");
  model("a", "z", "n, o").annotations["allow"] = "10.0.0.0/8";
  EXPECT_THAT(table(), ElementsAre("m|n ", "o "));
}

TEST_F(ModelIngresses, GiveWayToASnippetsLocationOfTheSamePath) {
  kube::Ingress& one = model("a", "one", "m", "own/v1");
  one.rules[0].paths[0].exact = true;
  one.for_nginx["server-snippet"] = "location = /v1 { return 403; }";
  ASSERT_EQ(translate().routes.size(), 1);
  EXPECT_EQ(translate().routes[0].route.options->fixed_status, 403);
}

TEST_F(ModelIngresses, AreClosedRatherThanWidenedByASlip) {
  ingress("a", "one", {"h/one"}).annotations["models"] = "m";
  model("a", "two", "[m");
  EXPECT_THAT(routes(), ElementsAre("h/one 404", "h/v1 404"));
}

TEST(DozeAnnotations, TakePostsAndNeverACommandOrAnAmount) {
  TestObjects cluster;
  kube::Annotations& annotations = cluster.service("a").annotations;
  cluster.ingress("a", "i", {"h/"});
  annotations = {{"doze.pause.post", "/sleep?level=1"}, {"doze.resume", "[{post: /wake_up}]"}};
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("no effect without a rouse/scale.*")));
  annotations["scale.retention"] = "1h";
  EXPECT_THAT(cluster.problems(), IsEmpty());
  Doze doze{.pause = {Doze::Post{"/sleep?level=1"}}, .resume = {Doze::Post{"/wake_up"}}};
  EXPECT_EQ(cluster.settings_of("a/web:80").doze, doze);

  doze.after = never;
  const kube::Annotations sound = annotations;
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"doze.pause.command", "id"},
           {"doze.pause", "[{post: /a}, {command: id}]"},
           {"doze", "{resume: {<<: {command: [id]}}}"},
           {"doze.resources", "{}"},
           {"doze.resources.memory", "1"}}) {
    annotations = sound;
    annotations[key] = value;
    EXPECT_THAT(cluster.problems(), Contains(HasSubstr("an annotation cannot set"))) << key;
    EXPECT_EQ(cluster.settings_of("a/web:80").doze, doze) << key;
  }
}

}  // namespace
}  // namespace rouse::config
