#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "config/load/print.h"
#include "config/model/config.h"
#include "config/schema/marks.h"
#include "config/testing/loading.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(DozeSettings, AreReadAndPrintedAndReplaceNoBackend) {
  const Config config = config_from(R"(
pools: {p: {capacity: {nvidia.com/gpu: 2, memory: 64Gi}, devices: "1, 00"}}
defaults: {process: {command: x}, doze: {pause: {post: /sleep}, resume: {post: /wake}}}
services:
  a:
    routes: [{path: /v1, model: [My Model, "3.5"]}]
    rewrite: {model: org/m}
    quiet: [{path: /up, content_type: "application/json; charset=utf-8"}]
    process: {command: [x, "${CUDA_VISIBLE_DEVICES}"]}
    pool: p
    resources: {nvidia.com/gpu: 1, memory: 1Gi}
    doze:
      after: never
      pause: {command: [kill, -USR1, "${PID}"]}
      resume: [{post: "/wake?tags=a"}, {command: "true"}]
      resources: {}
  b: {routes: [{path: /v1, model: "b, c"}], doze: false}
  c: {routes: [{path: /v1}], doze: {pause: [], resume: []}})");
  const Service& a = config.services.at(0);
  EXPECT_EQ(a.doze, (Doze{.after = never,
                          .pause = {Command(std::vector<std::string>{"kill", "-USR1", "${PID}"})},
                          .resume = {Doze::Post{"/wake?tags=a"}, Command("true")},
                          .resources = Resources{}}));
  EXPECT_THAT(a.routes.at(0).models, ElementsAre("My Model", "3.5"));
  EXPECT_THAT(config.services.at(1).routes.at(0).models, ElementsAre("b", "c"));
  EXPECT_EQ(config.services.at(1).doze, std::nullopt);
  EXPECT_EQ(config.services.at(2).doze, Doze{});
  EXPECT_THAT(config.pools.at(0).devices, ElementsAre("1", "0"));
  const Config again = config_from(to_yaml(config));
  EXPECT_EQ(again.services, config.services);
  EXPECT_EQ(again.pools, config.pools);
  Service without = a;
  without.doze.reset();
  EXPECT_FALSE(replaces_backends(a, without));
}

TEST(DozeSettings, OfTheDefaultsPassOverServicesThatCannotFollowThem) {
  const std::string text = R"(
defaults: {doze: {after: 10m}}
services:
  a: {routes: [{host: a}], kubernetes: {}}
  b: {routes: [{host: b}], static: {endpoints: ["b:1"]}}
  c: {routes: [{host: c}], process: {command: x}})";
  EXPECT_THAT(messages_for(text), IsEmpty());
  std::string dozers;
  for (const Service& service : config_from(text).services) {
    dozers += service.doze ? service.name : "";
  }
  EXPECT_EQ(dozers, "c");
}

TEST(DozeSettings, EachMistakeOfAServiceGetsOneMessage) {
  const std::string process = "process: {command: x}, ";
  const std::string member = process + "pool: p, resources: {nvidia.com/gpu: 1}, ";
  const std::string pauses = member + "doze: {pause: {post: /p}, resume: {post: /r}, ";
  for (const auto& [settings, message] : std::vector<std::pair<std::string, std::string>>{
           {process + "doze: ", "doze: has no value; write {}"},
           {process + "doze: {pause: {post: /p}}", "doze.pause: needs doze.resume"},
           {process + "doze: {resume: {post: /p}}", "doze.resume: needs doze.pause"},
           {process + "doze: {pause: /p, resume: {post: /r}}", "map of settings (post, command)"},
           {process + "doze: {pause: {}, resume: {post: /r}}", R"(either "post" or "command")"},
           {process + "doze: {pause: [{post: /p, command: x}], resume: {post: /r}}", "either"},
           {process + "doze: {pause: {post: /a/../p}, resume: {post: /r}}", R"(".." segment)"},
           {process + R"(doze: {pause: {command: [x, "${NO_SUCH}"]}, resume: {post: /r}})",
            R"(doze.pause: the variable "NO_SUCH" is not set)"},
           {process + "doze: {after: 5m}", "warning: doze: has no effect while doze.after"},
           {process + "doze: {}, scale: {min: 1}", "no effect while scale.min"},
           {process + "doze: {resources: {}}", "warning: doze.resources: has no effect without"},
           {"kubernetes: {}, doze: {}", "rouse can freeze only a process"},
           {"kubernetes: {}, doze: {pause: {command: x}, resume: {post: /r}}", "for pods, use"},
           {"static: {endpoints: ['b:1']}, doze: {}", "no effect on a static service"},
           {member + "doze: {resources: {}}", "a frozen process keeps its GPU memory"},
           {pauses + "resources: {memory: 1}}", "uses only 0 while"},
           {pauses + "resources: {nvidia.com/gpu: 0.5}}", "all of its cards"},
           {process + "pool: p, resources: {nvidia.com/gpu: 0.5}", "gives out whole cards"},
           {"kubernetes: {}, pool: p", "Kubernetes chooses a pod's cards itself"},
           {"process: {command: x, env: {CUDA_VISIBLE_DEVICES: 0}}, pool: p, "
            "resources: {nvidia.com/gpu: 1}",
            "is set by rouse"},
           {process + "routes: [{model: [m, m]}]", R"("m" is there twice)"},
           {process + "routes: [{model: [m, n]}, {model: n}]", R"("n" under "/" already leads)"},
           {process + "routes: [{model: []}]", "must not be empty"},
           {process + R"(routes: [{model: "a\nb"}])", "without control characters"},
           {process + "routes: [{model: " + std::string(257, 'm') + "}]", "1 to 256 bytes"},
           {process + "routes: [{host: a, tls: passthrough, model: m}]", "query or model"},
           {process + "model: m", R"(did you mean "routes.model"?)"},
           {process + "rewrite: {model: m}", "since no route has a model"},
           {process + "quiet: [{path: /, content_type: json}]", "is not a media type"}}) {
    EXPECT_THAT(messages_for("pools: {p: {capacity: {nvidia.com/gpu: 1}, devices: [0]}}\n"
                             "services: {a: {" +
                             settings + "}}"),
                ElementsAre(HasSubstr(message)))
        << settings;
  }
}

TEST(DeviceSettings, NameEachCardOnceAndMatchTheCapacity) {
  for (const auto& [pool, message] : std::vector<std::pair<std::string, std::string>>{
           {"devices: [GPU-1, GPU-2, GPU-3]", "capacity must have nvidia.com/gpu: 3"},
           {"devices: [GPU-1, gpu-1]", R"("GPU-1" is already in the pool "q")"},
           {"devices: [GPU-1, GPU-A]", R"("GPU-a" is already in the pool "p")"},
           {"devices: [0, 1]", "could be the same card"},
           {"devices: [GPU-1, 'cuda:0']", "is not a card's index"},
           {"devices: [GPU-1, GPU-2], namespaces: [a]", "give pods a pool without devices"}}) {
    EXPECT_THAT(messages_for("services: {a: {process: {command: x}}}\n"
                             "pools:\n  p: {capacity: {nvidia.com/gpu: 1}, devices: [GPU-ab]}\n"
                             "  q: {capacity: {nvidia.com/gpu: 2}, " +
                             pool + "}"),
                ElementsAre(HasSubstr(message)))
        << pool;
  }
}

}  // namespace
}  // namespace rouse::config
