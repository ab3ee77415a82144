#include <gmock/gmock.h>

#include <random>

#include "config/load/print.h"
#include "config/model/config.h"
#include "config/rules/cycles.h"
#include "config/testing/loading.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Needs, NameServicesThatThenHaveNoRouteOfTheirOwn) {
  const Config config = config_from(R"(
defaults: {kubernetes: {}, needs: [db, db]}
services: {app: {}, db: {}})");
  EXPECT_THAT(config.services.at(0).needs, ElementsAre("db"));
  EXPECT_EQ(config.services.at(1).needs.size() + config.services.at(1).routes.size(), 0);
  EXPECT_THAT(messages_for("services: {app: {kubernetes: {}, needs: [dbs]}, db: {kubernetes: {}, "
                           "routes: [{host: db}]}}"),
              ElementsAre(R"(1:41: needs: there is no service "dbs"; did you mean "db"?)"));
  EXPECT_THAT(messages_for("defaults: {kubernetes: {}}\n"
                           "services: {a: {needs: [b]}, b: {needs: [c]}, c: {needs: [a]}}"),
              ElementsAre(HasSubstr(R"(cycle: "c" needs "a", which needs "b", which needs "c")")));
}

TEST(Needs, AWorkloadThatGetsNoTrafficCanDoWithoutAService) {
  const Config config = config_from(R"(
services:
  app: {kubernetes: {workload: deploy/app}, needs: [db, mail_queue, named]}
  db: {kubernetes: {workload: sts/db}}
  mail_queue: {kubernetes: {workload: deploy/mail}}
  named: {kubernetes: {service: named, workload: deploy/named}})");
  std::string services;
  for (const Service& service : config.services) {
    const auto& driver = std::get<Kubernetes>(service.driver);
    services += driver.service + (driver.service_optional ? "? " : " ");
  }
  EXPECT_EQ(services, "app db? ? named ");
  EXPECT_EQ(config_from(to_yaml(config)).services, config.services);
  EXPECT_THAT(messages_for("services: {mail_queue: {kubernetes: {workload: deploy/mail}}}"),
              ElementsAre(HasSubstr("a workload without one can have no routes")));
}

TEST(Needs, BreakingCyclesLeavesNoneAndLeavesOtherGraphsAlone) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const bool ordered = seed % 2 == 0;
    NeedGraph graph;
    for (int edge = 0; edge < 20; ++edge) {
      const auto from = random() % 9;
      graph[std::to_string(from)].push_back(
          std::to_string(ordered ? from + 1 + (random() % 3) : random() % 9));
    }
    EXPECT_TRUE(break_cycles(graph).empty() || !ordered) << seed;
    const auto is_leaf = [&graph](const auto& entry) {
      return std::ranges::none_of(entry.second,
                                  [&](const auto& need) { return graph.contains(need); });
    };
    while (std::erase_if(graph, is_leaf) > 0) {
    }
    EXPECT_TRUE(graph.empty()) << seed;
  }
}

TEST(Pools, AResourcesNameCannotSteerTheTerminal) {
  EXPECT_THAT(messages_for(R"(pools: {p: {capacity: {"a\e\n": 1}}})"
                           "\nservices: {a: {process: {command: x}, pool: p}}"),
              testing::Contains(HasSubstr(R"(such as {a\x1b\x0a: 1})")));
}

TEST(Pools, MembersMustStateWhatTheyUseAndFit) {
  const auto messages = [](const std::string& member) {
    return messages_for(
        "pools: {gpus: {capacity: {gpu: 1, memory: 24GiB}}, one: {capacity: {backends: 1}}}\n"
        "defaults: {process: {command: x}}\nservices: {z: {routes: [{host: z}], pool: gpus, "
        "resources: {gpu: 300m}, scale: {min: 1}},\na: {" +
        member + "}}");
  };
  EXPECT_THAT(messages("pool: gpus, resources: {GPU: '0.7', memory: 24Gi}, scale: {min: 1}"),
              ElementsAre());
  EXPECT_THAT(messages("pool: one"), ElementsAre());
  for (const auto& [member, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"pool: gpu", R"(there is no pool "gpu"; did you mean "gpus"?)"},
           {"pool: gpus", "a member needs resources that its pool has, such as {gpu: 1}"},
           {"pool: gpus, resources: {gpus: 1}", "a member needs resources"},
           {"pool: gpus, resources: {gpu: lots}", "is not an amount"},
           {"pool: gpus, resources: {gpu: 2}", R"(gpu is 2, but the pool "gpus" has only 1)"},
           {"pool: gpus, resources: {gpu: 1}, scale: {min: 1}", "brings what is kept up"},
           {"pool: gpus, resources: {gpu: 1}, needs: [z]", "use 1.3 gpu together with it"},
           {"scale: {preempt_after: 1m}", "has no effect without a pool"}}) {
    EXPECT_THAT(messages(member), ElementsAre(HasSubstr(complaint))) << member;
  }
}

TEST(AwakeHours, AreReadAsPeopleWriteThem) {
  const auto text = [](const std::string& hours) {
    return "services: {a: {kubernetes: {}, awake: [{" + hours + "}]}}";
  };
  const auto read = [&](const std::string& hours) {
    return config_from(text(hours)).services.at(0).awake.at(0);
  };
  EXPECT_EQ(read("days: Fri-Monday, from: 8:30, to: 02:00, zone: europe/berlin"),
            (AwakeHours{.days = 0b1110001, .from = 8h + 30min, .to = 2h, .zone = "Europe/Berlin"}));
  EXPECT_EQ(read("days: [tues, thu - fri]"), read("days: 'tue, thu,fri'"));
  EXPECT_FALSE(read("").zone.empty());
  for (const auto& [hours, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"days: weekdays", "is not days of the week"},
           {"days: ''", "is not days of the week"},
           {"from: 1080", "is not a time"},
           {"to: '24:01'", "is not a time"},
           {"from: '08:00', to: '08:00'", "differ from to"},
           {"zone: ../../etc/passwd", "is not a time zone"}}) {
    EXPECT_THAT(messages_for(text(hours)), ElementsAre(HasSubstr(complaint))) << hours;
  }
}

}  // namespace
}  // namespace rouse::config
