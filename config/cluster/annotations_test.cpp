#include "config/cluster/annotations.h"

#include <gmock/gmock.h>

#include <random>

#include "base/testing/bombs.h"
#include "config/load/print.h"
#include "config/model/route_options.h"
#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Settings read_annotations(const std::vector<Annotation>& annotations,
                          const std::string& defaults = "{}") {
  const Loaded loaded = load_for_ingresses("defaults: " + defaults);
  return AnnotationReader(loaded.defaults, loaded.config.value().cluster).read(annotations);
}

auto remark_on(size_t annotation, const auto& message) {
  return AllOf(Field(&Settings::Remark::annotation, annotation),
               Field(&Settings::Remark::message, message));
}

TEST(Annotations, LieOverTheDefaultsAndEachOther) {
  const Settings settings = read_annotations(
      {{"scale", "{retention: 1m, max: 4, limit: 2}"},
       {"scale.retention", " 15m\n"},
       {"hold.timeout", "null"},
       {"busy.metric.name", "jobs"},
       {"tls.server_name", "a.test"},
       {"kubernetes.workload", "sts/db"}},
      "{scale: {wake_to: 2}, hold: {timeout: 1s, requests: 5}, tls: {ca: ca.pem}}");
  EXPECT_THAT(settings.remarks, IsEmpty());
  EXPECT_EQ(settings.service.scale,
            (Scale{.max = 4, .wake_to = 2, .limit = 2, .target = 2, .retention = 15min}));
  EXPECT_EQ(settings.service.hold, Hold{.requests = 5});
  EXPECT_EQ(settings.service.busy.metric, BusyMetric{.name = "jobs"});
  EXPECT_EQ(settings.service.tls, (BackendTls{.ca = "/etc/rouse/ca.pem", .server_name = "a.test"}));
  EXPECT_EQ(std::get<Kubernetes>(settings.service.driver).workload,
            (Workload{"statefulsets", "apps", "db"}));
}

TEST(Annotations, OnlyOneUnderScaleOptsIn) {
  const std::string defaults = "{scale: {retention: 1m}}";
  EXPECT_FALSE(read_annotations({}, defaults).service.scaled());
  EXPECT_FALSE(read_annotations({{"busy.cpu", "1"}, {"scales", "1"}}, defaults).service.scaled());
  EXPECT_TRUE(read_annotations({{"scale.min", "0"}}, defaults).service.scaled());
  EXPECT_TRUE(read_annotations({{"scale", "{}"}}, defaults).service.scaled());
}

TEST(Annotations, TurnBusyChecksOffAndOn) {
  EXPECT_EQ(read_annotations({{"busy", "false"}}, "{busy: {cpu: 1}}").service.busy,
            Busy{.off = true});
  EXPECT_EQ(read_annotations({{"busy.cpu", "1"}}, "{busy: false}").service.busy, Busy{.cpu = 1});
  EXPECT_EQ(read_annotations({{"busy", "true"}}, "{busy: false}").service.busy, Busy{});
}

TEST(Annotations, TheDefaultsGiveNoDriverAndNoRoutes) {
  for (const char* defaults :
       {"{process: {command: x}, routes: [{host: a.test}]}", "{static: {endpoints: ['a:1']}}",
        "{kubernetes: {namespace: kube-system, port: 1, workload: deploy/dns}}"}) {
    EXPECT_EQ(read_annotations({}, defaults).service, read_annotations({}).service) << defaults;
  }
}

TEST(Annotations, DefaultsThatNoIngressCouldUseAreAnErrorInTheFile) {
  const Loaded loaded = load_for_ingresses("defaults: {scale: {min: 3, max: 2}}");
  EXPECT_FALSE(loaded.config);
  EXPECT_THAT(loaded.messages, ElementsAre(HasSubstr(":3:25: scale.min: is above scale.max")));
}

TEST(Annotations, TheirDefaultsArePrintedWithTheEffectiveSettings) {
  const Loaded loaded = load_for_ingresses(
      "defaults: {scale: {retention: 1h, max: null}, tls: {}, quiet: [], process: {command: x}}\n"
      "services: {a: {tls: false, scale: {retention: null}}, b: {routes: [{host: b}]}}");
  const std::string text = to_yaml(loaded.config.value(), loaded.defaults);
  EXPECT_THAT(text, testing::EndsWith("\ndefaults:\n  quiet: []\n  scale:\n    max: null\n"
                                      "    retention: 1h\n  tls: {}\n"));
  EXPECT_TRUE(config_from(text) == loaded.config);
}

TEST(Annotations, CannotNameACommandAFileOrAnotherNamespace) {
  const Service plain = read_annotations({}).service;
  for (const Annotation& annotation :
       std::vector<Annotation>{{"process.command", "id"},
                               {"process", "{command: id}"},
                               {"commands", "{start: id}"},
                               {"static.endpoints", "['127.0.0.1:1']"},
                               {"routes", "[{host: a.test}]"},
                               {"tls.ca", "/etc/passwd"},
                               {"tls.ca", "null"},
                               {"tls", "false"},
                               {"tls", "{server_name: a, ca: x}"},
                               {"tls", "{<<: {ca: x}}"},
                               {"hold.page", "/etc/passwd"},
                               {"hold", "{page: /etc/passwd}"},
                               {"kubernetes.namespace", "other"},
                               {"kubernetes", "{workload: deploy/a, service: b}"},
                               {"kubernetes", "{'workload.x': 1}"},
                               {"kubernetes.workload", "other/deploy/a"},
                               {"kubernetes.workload", "deploy/../../a"},
                               {"ready.command", "id"},
                               {"ready", "{command: id}"},
                               {"resources", "{nvidia.com/gpu: 0}"},
                               {"", "{process: {command: id}}"},
                               {".scale", "{}"}}) {
    const Settings settings = read_annotations({annotation});
    EXPECT_EQ(settings.service, plain) << annotation.key << ": " << annotation.value;
    EXPECT_THAT(settings.remarks, ElementsAre(Field(&Settings::Remark::ignored, true)))
        << annotation.key;
  }
}

TEST(Annotations, AFaultThatCouldStopWorkKeepsTheWorkloadUp) {
  for (const auto& [annotation, complaint] : std::vector<std::pair<Annotation, std::string>>{
           {{"scale.retention", "15"}, "rouse/scale.retention: \"15\" needs a unit"},
           {{"scale.retention", ""}, "has no value"},
           {{"scale.retension", "1h"}, "did you mean \"retention\"?"},
           {{"bussy.cpu", "1"}, "did you mean \"busy\"?"},
           {{"busy.metric.path", "/m"}, "\"name\" is required"},
           {{"busy.gpu", "10%"}, "has no source"},
           {{"busy", "{cpu: ["}, "rouse/busy: "},
           {{"busy.path", std::string(9000, '/')}, "is over 8 KiB long"},
           {{"scale.min", "3"}, "is above scale.max"},
           {{"awake", "[{days: someday}]"}, "is not days of the week"},
           {{"ready.timeout", "2"}, "needs a unit"},
           {{"needs", "db"}, "expected a list"}}) {
    const Settings settings =
        read_annotations({{"scale.max", "2"}, annotation, {"strip_prefix", "true"}},
                         "{scale: {last_retention: 1h}}");
    EXPECT_EQ(settings.service.scale, (Scale{.max = 2, .retention = never})) << annotation.key;
    EXPECT_EQ(settings.service.tenancy->faulty_annotation, annotation.key);
    EXPECT_TRUE(settings.service.route_options->strip_prefix == true && settings.service.scaled());
    EXPECT_THAT(settings.remarks,
                ElementsAre(remark_on(1, AllOf(HasSubstr(complaint), HasSubstr("never shrunk")))));
  }
}

TEST(Annotations, BombsAreRefusedInLittleMemory) {
  const PeakMemory memory;
  const Settings settings = read_annotations({{"quiet", alias_bomb()},
                                              {"hold", repeated("{a: ", 2000)},
                                              {"ready", repeated("[a,", 1'000'000)},
                                              {repeated("tls.", 100'000), "1"}});
  EXPECT_THAT(settings.remarks,
              ElementsAre(remark_on(0, HasSubstr("1 MiB")), remark_on(1, HasSubstr("32 levels")),
                          remark_on(2, HasSubstr("8 KiB")), remark_on(3, HasSubstr("63 bytes"))));
  EXPECT_LT(memory.rise_in_mib(), 100);
}

TEST(Annotations, OtherFaultsLetItSleep) {
  const Settings settings = read_annotations({{"scale.retention", "1m"},
                                              {"quiet", "[{status: 204}]"},
                                              {"hold.page", "/etc/passwd"},
                                              {"timeouts.connect", "soon"},
                                              {"scale.target", "5"}});
  EXPECT_EQ(settings.service.scale.retention, 1min);
  EXPECT_EQ(settings.service.tenancy->faulty_annotation, "");
  EXPECT_THAT(settings.remarks,
              ElementsAre(remark_on(2, HasSubstr("but not to a file")),
                          remark_on(3, Not(HasSubstr("never shrunk"))),
                          remark_on(1, HasSubstr("rouse/quiet: a rule needs a path")),
                          remark_on(4, "rouse/scale.target: has no effect without scale.max")));
}

TEST(Annotations, CannotAskForBusyChecksMoreThanOnceASecond) {
  const Settings settings = read_annotations({{"busy", "{path: /b, interval: 50ms}"}});
  EXPECT_EQ(settings.service.busy.interval, 1s);
  EXPECT_THAT(settings.remarks,
              ElementsAre(remark_on(0, HasSubstr("busy.interval is raised to 1"))));
}

TEST(Annotations, HaveLimits) {
  std::string bomb = "[&0 [x, x, x, x]";
  for (int level = 1; level < 12; ++level) {
    bomb += fmt::format(", &{0} [*{1}, *{1}, *{1}, *{1}]", level, level - 1);
  }
  EXPECT_THAT(read_annotations({{"quiet", bomb + "]"}}).remarks,
              ElementsAre(remark_on(0, HasSubstr("over 1 MiB"))));
  EXPECT_THAT(read_annotations(std::vector<Annotation>(65, {"protocol", "http2"})).remarks,
              ElementsAre(remark_on(0, HasSubstr("takes 64 annotations"))));
}

TEST(Annotations, AnyMixGivesAServiceOfItsOwnNamespaceWithTheOperatorsFiles) {
  const std::vector<std::string> keys{
      "scale",      "scale.min",  "scale.max",           "scale.wake_to", "tls",
      "tls.ca",     "busy",       "busy.metric",         "busy.gpu",      "ready.tcp",
      "kubernetes", "ready.path", "kubernetes.workload", "process",       "tls.server_name"};
  const std::vector<std::string> values{
      "0",        "3",        "null",      "{}", "true",           "/x",          "{min: 9}",
      "{ca: /x}", "deploy/a", "{name: a}", "[",  "{namespace: x}", "{command: x}"};
  const Loaded loaded = load_for_ingresses("defaults: {scale: {max: 2}, tls: {ca: /ca}}");
  const AnnotationReader reader(loaded.defaults, loaded.config->cluster);
  std::mt19937 random(5);
  for (int round = 0; round < 200; ++round) {
    std::vector<Annotation> annotations(random() % 8);
    for (Annotation& annotation : annotations) {
      annotation = {.key = keys[random() % keys.size()], .value = values[random() % values.size()]};
    }
    const Service service = reader.read(annotations).service;
    ASSERT_EQ(std::get<Kubernetes>(service.driver).namespace_name, Kubernetes{}.namespace_name);
    ASSERT_EQ(service.tls.value().ca, "/ca");
    ASSERT_LE(service.scale.min, service.scale.max.value_or(service.scale.min));
  }
}

}  // namespace
}  // namespace rouse::config
