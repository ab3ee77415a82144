#include "app/upgrade/old_generation.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ranges>
#include <utility>

#include "activator/members/gather.h"
#include "base/log/log.h"
#include "config/model/service.h"

namespace rouse::app {

OldGeneration::OldGeneration(Loop& control, activator::Activator& activator, Descriptor link,
                             bool stands_in, Target& target)
    : control_(control),
      activator_(activator),
      target_(target),
      stands_in_(stands_in),
      link_(control, std::move(link), std::bind_front(&OldGeneration::take, this),
            [this] {
              if (!successor_exits_) {
                Log().error("the process that took over has died, so this one stops too");
              }
              give_up_waiting();
              stop_alone();
              await_exit();
            }),
      child_exits_(control.open(uv_signal_init, this)) {
  for (activator::Gates* gates : activator.let_go()) {
    const std::string& name = gates->set().name();
    follow(name, services_[name] = {.gates = gates});
  }
  uv_signal_start(
      child_exits_.get(),
      [](uv_signal_t* handle, int /*number*/) {
        static_cast<OldGeneration*>(handle->data)->reap();
      },
      SIGCHLD);
  reap();
  target_.make_way([this] { finish(); });
}

void OldGeneration::follow(const std::string& name, Followed& followed) {
  activator::Gates& gates = *followed.gates;
  gates.redirect(
      {.on_demand =
           [this, name, &followed, &gates] {
             if (link_.closed()) {
               refuse_requests(name);
             } else {
               link_.send(message::Demand{name, followed.serial, *gates.demand()});
             }
           },
       .on_load = [this, name](const auto& step) { link_.send(message::Load{name, step}); },
       .on_trouble =
           [this, name](const auto& endpoint) { link_.send(message::Trouble{name, endpoint}); }});
  gates.renew_demand();
}

void OldGeneration::on_signal(int number) {
  const bool ends = number == SIGTERM || number == SIGINT;
  if ((stands_in_ || control_.now() < taken_for_rouse_until_) && !link_.closed()) {
    // systemd takes no new main process during a stop, and so waits for this one.
    stands_in_ = stands_in_ || ends;
    link_.send(message::Signal{number});
  } else if (ends) {
    stage_ == Stage::finishing ? stop_alone() : finish();
  }
}

void OldGeneration::take(message::Any news) {
  successor_exits_ = successor_exits_ || std::holds_alternative<message::Exiting>(news);
  if (stage_ == Stage::done) {
    return;
  }
  if (auto* snapshot = std::get_if<message::Snapshot>(&news)) {
    if (const auto entry = services_.find(snapshot->service); entry != services_.end()) {
      take_snapshot(entry->second, std::move(snapshot->snapshot));
    }
  } else if (const auto* poll = std::get_if<message::UsagePoll>(&news)) {
    report(poll->service, poll->id);
  } else if (const auto* unknown = std::get_if<message::NoSuchService>(&news)) {
    refuse_requests(unknown->service);
  } else if (std::holds_alternative<message::Stop>(news)) {
    stop();
  } else if (std::holds_alternative<message::Cut>(news)) {
    finish();
  }
}

void OldGeneration::take_snapshot(Followed& followed, activator::EndpointSnapshot snapshot) {
  activator::Gates& gates = *followed.gates;
  const activator::EndpointSnapshot& last = gates.published();
  followed.serial = std::exchange(snapshot.serial, last.serial);
  snapshot.settings = last.settings;
  snapshot.signal = last.signal;
  snapshot.wakes = last.wakes + (last.backends.empty() && !snapshot.backends.empty() ? 1 : 0);
  gates.post(std::move(snapshot));
}

// Nobody would ever wake it.
void OldGeneration::refuse_requests(const std::string& service) {
  const auto entry = services_.find(service);
  if (entry == services_.end()) {
    return;
  }
  activator::Gates& gates = *entry->second.gates;
  if (activator::EndpointSnapshot snapshot = gates.published(); snapshot.backends.empty()) {
    snapshot.refuse_until = control_.now() + 1s;
    gates.post(std::move(snapshot));
  }
}

// Nobody is left to wake a backend, and those of a `process` service are being stopped.
void OldGeneration::give_up_waiting() {
  if (stage_ == Stage::done) {
    return;
  }
  for (const auto& [name, followed] : services_) {
    activator::Gates& gates = *followed.gates;
    if (std::holds_alternative<config::Process>(gates.published().settings->driver)) {
      activator::EndpointSnapshot snapshot = gates.published();
      snapshot.backends.clear();
      gates.post(std::move(snapshot));
    }
    refuse_requests(name);
  }
}

void OldGeneration::report(const std::string& service, uint64_t id, std::function<void()> on_sent) {
  auto send = [this, service, id, on_sent = std::move(on_sent)](activator::Usage usage) {
    std::erase_if(usage.backends, [](const auto& entry) {
      return entry.second.in_flight == 0 && !entry.second.last_end;
    });
    link_.send(message::UsageReport{id, service, std::move(usage)});
    on_sent();
  };
  if (const auto entry = services_.find(service); entry != services_.end()) {
    entry->second.gates->poll_usage({}, std::move(send));
  } else {
    send({});
  }
}

void OldGeneration::stop() {
  if (stage_ == Stage::finishing) {
    stage_ = Stage::stopping;
    target_.drain([this] { finish(); });
  }
}

// No successor will say when the time has run out.
void OldGeneration::stop_alone() {
  drain_timer_.start(target_.timeouts().drain);
  stop();
}

// The successor's retention clocks count from the last request that ended here.
void OldGeneration::finish() {
  if (stage_ >= Stage::reporting) {
    return;
  }
  stage_ = Stage::reporting;
  drain_timer_.stop();
  const auto count = activator::gather(services_.size() + 1, [this](const activator::Usage&) {
    stage_ = Stage::done;
    target_.stop_serving();
    link_.send(message::Done{});
    await_exit();
  });
  for (const std::string& service : services_ | std::views::keys) {
    report(service, 0, [count] { count({}); });
  }
  count({});
}

void OldGeneration::await_exit() {
  if (stage_ != Stage::done) {
    return;
  }
  reap();
  if (runs_a_command() || !link_.flushed()) {
    exit_timer_.start(50ms);
  } else if (!stands_in_ || link_.closed()) {
    control_.stop();
  }
}

bool OldGeneration::runs_a_command() const {
  return std::ranges::any_of(activator_.active(), &activator::Service::runs_a_command);
}

// The supervisors that it has started are still its children. But how a command ends is awaited.
void OldGeneration::reap() const {
  if (!runs_a_command()) {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
}

}  // namespace rouse::app
