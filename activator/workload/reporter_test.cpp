#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/status/wake_recorder.h"
#include "activator/testing/farm.h"
#include "activator/testing/fixture.h"
#include "base/log/log.h"
#include "config/model/service.h"

// What `rouse why` and the log give as the cause.
namespace rouse::activator {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string logged_during(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  {
    const LogOutput output(LogLevel::info, LogFormat::text);
    action();
  }
  return testing::internal::GetCapturedStderr();
}

// It names no workload until its first look.
struct LateSource final : EndpointSource {
  void look_at(FakePlatform& platform) {
    seen = platform.source();
    seen->on_change([this] { publish(seen->observed()); });
    publish(seen->observed());
  }
  std::shared_ptr<ScaleTarget> open_target() override {
    return seen ? seen->open_target() : nullptr;
  }

  std::shared_ptr<EndpointSource> seen;
};

TEST(EarlyWake, IsToldOnceThoughItsWorkloadIsKnownOnlyLater) {
  TestThreads rig;
  FakePlatform platform(rig.threads[0]);
  auto source = std::make_shared<LateSource>();
  rig.context.open_source = [&source](const config::Service&) { return source; };
  const Registration web(Farm::on_kubernetes({.name = "web"}), rig.context);
  Gate& gate = web.gates().set().on(0);
  gate.note_visit(rig.now(), Ip::loopback_v4(), "GET", "/", "");
  const TestRequest request(gate);
  EXPECT_THAT(logged_during([&] { rig.pass(1s); }), HasSubstr("waking for GET /"));
  source->look_at(platform);
  EXPECT_THAT(logged_during([&] { rig.pass(1s); }),
              AllOf(HasSubstr("awake after"), Not(HasSubstr("waking for"))));
  EXPECT_EQ(web.gates().journal().history(rig.now()).timeline.size(), 1);
}

class GpuCheckWithNoSource final : public Check {
 public:
  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  [[nodiscard]] Traits traits() const override { return {.is_default = true, .absence = "none"}; }
  void read(std::vector<Subject> /*subjects*/, OnReadings /*on_readings*/) override { FAIL(); }
};

TEST(Why, NamesAFaultyAnnotationOfAnyServiceOfTheWorkload) {
  Farm farm({.retention = 1s});
  farm.add({.name = "other",
            .scale = {.retention = never},
            .tenancy = {{.opted_in = true, .faulty_annotation = "busy.path"}}});
  farm.send(20ms);
  farm.run(1min);
  EXPECT_THAT(farm.why(), AllOf(HasSubstr("until the faulty annotation rouse/busy.path is fixed"),
                                Not(HasSubstr("never"))));
}

TEST(Why, NamesTheLimitOnlyIfThatHoldsRequests) {
  Farm farm({.limit = 2});
  farm.platform.start_time = 1s;
  farm.burst(3, 1h);
  EXPECT_THAT(farm.why(), testing::EndsWith("3 requests held"));
  farm.run(2s);
  EXPECT_THAT(farm.why(), HasSubstr("2 requests in flight; 1 request held by scale.limit (2);"));
}

TEST(Why, NamesAGpuCheckWithNoSourceOnlyIfAPodHasAGpu) {
  Farm farm({});
  farm.workloads.make_checks = [](const config::Service&, config::Protocol) {
    std::vector<std::unique_ptr<Check>> checks;
    checks.push_back(std::make_unique<GpuCheckWithNoSource>());
    return checks;
  };
  farm.send(20ms);
  farm.run(1s);
  EXPECT_THAT(farm.why(), Not(HasSubstr("GPU")));
  farm.platform.extra.replicas = {{.key = "99", .running = true, .has_gpu = true}};
  farm.platform.publish();
  farm.run(1s);
  EXPECT_THAT(farm.why(), HasSubstr("the default GPU check has no source"));
}

class SleepLog : public testing::Test, protected Fixture {
 protected:
  SleepLog() {
    add_pool({{"gpu", 1}});
    web = &add(settings("web"));
    send(*web);
    run(1s);
  }

  static config::Service settings(const std::string& name) {
    return {.name = name,
            .scale = {.retention = 1min},
            .busy = cpu_check,
            .pool = "gpus",
            .resources = {{"gpu", 1}}};
  }
  std::string log_of(const std::function<void()>& action) {
    return logged_during([&] {
      action();
      run(2min, 200ms);
    });
  }
  void order_sleep(bool force) {
    web->service->sleep(force, [](const auto&) {});
  }

  Plot* web = nullptr;
};

TEST_F(SleepLog, NamesTheRetention) {
  EXPECT_THAT(log_of([] {}),
              AllOf(HasSubstr("web: stopping: idle for 1 min"), Not(HasSubstr("warn"))));
}

TEST(WakeRecorder, TellsOfASleepOnlyAtAKnownSizeOfZero) {
  for (const auto size : {std::optional<unsigned>(), std::optional(1U), std::optional(0U)}) {
    const std::string log = logged_during([size] {
      WakeRecorder recorder("web", Instant());
      recorder.sync(State::waking, {}, {}, Instant());
      recorder.sync(State::asleep, {.size = size}, {}, Instant());
    });
    EXPECT_EQ(log.find("asleep") != std::string::npos, size == 0U) << log;
  }
}

TEST_F(SleepLog, NamesTheCommand) {
  EXPECT_THAT(log_of([this] { order_sleep(false); }), HasSubstr("web: stopping: rouse sleep\n"));
}

TEST_F(SleepLog, NamesAnEviction) {
  EXPECT_THAT(log_of([this] { send(add(settings("code"))); }),
              HasSubstr("web: stopping: evicted to make room for code"));
}

TEST_F(SleepLog, NamesAnEdit) {
  EXPECT_THAT(log_of([this] { web->entry->configure(as_process(settings("web"), "other")); }),
              HasSubstr("web: stopping: its settings have changed"));
}

TEST_F(SleepLog, NamesWhatForceCuts) {
  web->platform.on_stop = [](uint16_t) {};
  workloads.drain_timeout = 0s;
  web->script.verdicts[1] = Reading::Verdict::busy;
  run(2s);
  send(*web, 1h);
  web->service->inspect(Audience::person, [](const Status&) {});
  run(200ms);
  EXPECT_THAT(log_of([this] { order_sleep(true); }),
              AllOf(HasSubstr("web: stopping: rouse sleep --force"),
                    HasSubstr("warn  web: stopping pod 1, although it is busy (the script)"),
                    HasSubstr("warn  web: rouse sleep --force cuts 1 request")));
}

TEST_F(SleepLog, NamesTheWorkThatASecondSignalCutsOnce) {
  web->script.verdicts[1] = Reading::Verdict::busy;
  EXPECT_THAT(log_of([this] { web->entry->shut_down(false); }), Not(HasSubstr("although")));
  EXPECT_THAT(why(*web), testing::EndsWith("exiting; backend 127.0.0.1:1 is busy (the script)"));
  const std::string log = log_of([this] { web->entry->shut_down(true); });
  EXPECT_THAT(log, HasSubstr("stopping pod 1, although it is busy"));
  EXPECT_EQ(log.find("although"), log.rfind("although"));
}

}  // namespace
}  // namespace rouse::activator
