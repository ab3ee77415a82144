#pragma once

#include <gtest/gtest.h>

#include <list>
#include <map>
#include <memory>
#include <string>

#include "activator/testing/check.h"
#include "activator/testing/platform.h"
#include "activator/testing/rig.h"
#include "config/model/service.h"

namespace rouse::activator {

// Process services, each on a fake platform of its own, with requests that take a given time. It
// fails the test if a replica is stopped under a request.
struct Fixture : TestThreads {
  struct Plot {
    explicit Plot(Clock& clock) : platform(clock) {}

    FakePlatform platform;
    CheckScript script;
    std::optional<Registration> entry;
    Service* service = nullptr;
    std::list<TestJob> jobs;
    size_t answered = 0;
    size_t refused = 0;
  };

  Fixture() {
    context.open_source = [this](const config::Service& settings) {
      return plots.at(settings.name).platform.source();
    };
    workloads.make_checks = [this](const config::Service& settings, config::Protocol) {
      std::vector<std::unique_ptr<Check>> checks;
      if (settings.busy.any()) {
        checks.push_back(
            std::make_unique<ScriptedCheck>(threads[0], plots.at(settings.name).script));
      }
      return checks;
    };
  }

  static std::shared_ptr<const config::Service> as_process(config::Service settings,
                                                           const std::string& command = "serve") {
    settings.driver = config::Process{.command = command};
    return std::make_shared<const config::Service>(std::move(settings));
  }

  // After those that it needs.
  Plot& add(const config::Service& settings) {
    Plot& plot = plots.try_emplace(settings.name, threads[0]).first->second;
    plot.platform.name.clear();
    plot.platform.on_stop = [&plot](uint16_t port) {
      EXPECT_TRUE(std::ranges::none_of(
          plot.jobs, [port](const TestJob& job) { return job.request.port == port; }));
    };
    plot.service = &plot.entry.emplace(as_process(settings), context).service();
    std::vector<Service*> needs;
    needs.reserve(settings.needs.size());
    for (const std::string& name : settings.needs) {
      needs.push_back(plots.at(name).service);
    }
    plot.service->set_needs(needs);
    settle();
    return plot;
  }
  Pool& add_pool(const Resources& capacity) {
    return *(workloads.pools["gpus"] = std::make_shared<Pool>(
                 threads[0], config::Pool{"gpus", capacity}, workloads.pool_members));
  }

  TestJob& send(Plot& plot, Duration length = 50ms) {
    TestJob& job = plot.jobs.emplace_back(plot.service->gate(sent++ % 2), length);
    settle();
    follow_jobs(plot);
    return job;
  }
  void run(Duration span, Duration step = 50ms) {
    for (const Instant end = now() + span; now() < end;) {
      pass(step, step);
      for (auto& [name, plot] : plots) {
        follow_jobs(plot);
      }
      on_step();
    }
  }
  void follow_jobs(Plot& plot) {
    plot.refused +=
        plot.jobs.remove_if([](const TestJob& job) { return job.request.refusal.has_value(); });
    plot.answered +=
        plot.jobs.remove_if([this](const TestJob& job) { return job.ends && *job.ends <= now(); });
    settle();
    for (TestJob& job : plot.jobs) {
      if (job.request.port && !job.ends) {
        job.ends = after(now(), job.length);
      }
    }
  }
  std::string why(Plot& plot) { return explain(status_of(*plot.service)); }
  std::string refusal_to_sleep(Plot& plot) {
    const auto answer = std::make_shared<std::string>();
    plot.service->sleep(
        true, [answer](const auto& refusal) { *answer = refusal ? refusal->message : ""; });
    settle();
    return *answer;
  }

  std::map<std::string, Plot> plots;
  std::function<void()> on_step = [] {};
  size_t sent = 0;
};

}  // namespace rouse::activator
