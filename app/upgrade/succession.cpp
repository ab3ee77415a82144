#include "app/upgrade/succession.h"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <utility>

#include "activator/workload/workload.h"
#include "app/upgrade/former_settings.h"
#include "base/log/log.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

std::filesystem::path own_program() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it.
  const std::string_view started_as = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  std::error_code ignored;
  // These name the running file, whatever has taken its place on the disk.
  return started_as.starts_with("/proc/") || started_as.starts_with("/dev/fd/")
             ? std::filesystem::read_symlink("/proc/self/exe", ignored)
             : std::filesystem::absolute(started_as, ignored);
}

}  // namespace

Origin::Origin(std::vector<std::string> all_arguments)
    : program(own_program()), arguments(std::move(all_arguments)) {}

Succession::Succession(Loop& control, activator::Activator& activator, Origin& origin,
                       Target& target)
    : control_(control),
      activator_(activator),
      origin_(origin),
      target_(target),
      predecessors_(control, std::bind_front(&Target::on_signal, &target), [&target] {
        Log().error("the process that rouse was started as has been killed");
        target.stop();
      }) {}

void Succession::take_over_services(const Handover& handover) {
  for (const Handover::Service& handed : handover.services) {
    if (activator::Service* service = activator_.find(handed.name)) {
      service->take_over(handed.state);
    }
  }
}

void Succession::confirm(const Handover& handover) {
  std::vector<HandedPredecessor> all = handover.predecessors;
  all.emplace_back(handover.sender).link = origin_.inheritance->confirm();
  std::map<std::string, activator::Gates*> gates;
  for (activator::Gates* own : activator_.gates()) {
    gates[own->set().name()] = own;
  }
  for (activator::Service* service : activator_.active()) {  // With those on their way out.
    gates[service->settings().name] = &service->gates();
  }
  predecessors_.take_over(all, std::move(gates));
}

void Succession::upgrade(OnUpgraded on_end) {
  if (const std::string objection = find_objection(); !objection.empty()) {
    Log().error("cannot upgrade: {}", objection);
    if (!successor_ && !old_generation_) {
      origin_.systemd.notify("STATUS=the upgrade has failed: " + objection);
    }
    on_end({}, objection);
    return;
  }
  Log().info("upgrading to {}", origin_.program.string());
  origin_.systemd.notify_reloading();
  origin_.systemd.notify("STATUS=upgrading");
  on_upgraded_ = std::move(on_end);
  Invocation invocation{.arguments = origin_.arguments, .env = {{successor_variable, "1"}}};
  if (!stands_in() && !origin_.systemd.notify_socket().empty()) {
    invocation.env["NOTIFY_SOCKET"] = origin_.systemd.notify_socket();
  }
  try {
    successor_.emplace(
        control_, origin_.program, invocation, [this] { return find_hindrance(); },
        [this] { return pack(); }, std::bind_front(&Succession::end_upgrade, this));
  } catch (const std::system_error& error) {
    end_upgrade({.failure = error.what()});
  }
}

void Succession::call_off_upgrade() {
  if (successor_) {
    end_upgrade({.failure = "rouse is exiting"});
  }
}

std::string Succession::find_objection() const {
  if (successor_ || old_generation_) {
    return "another upgrade is under way";
  }
  for (const activator::Service* service : activator_.active()) {
    if (service->state().stale && service->state().ready > 0) {
      return fmt::format("the API server is out of reach, so a new process would not find {}",
                         service->settings().name);
    }
  }
  return target_.objection_to_upgrade();
}

// A step cannot be handed over, and one that is cut short may leave its backend half paused.
std::string Succession::find_hindrance() const {
  for (const activator::Service* service : activator_.active()) {
    if (service->runs_doze_steps()) {
      return "the pause or resume of " + service->settings().name;
    }
  }
  return {};
}

// Only systemd can be told of another main process, and not if a container would end with this one.
bool Succession::stands_in() const {
  return !origin_.inheritance && (origin_.systemd.notify_socket().empty() || ::getpid() == 1);
}

Parcel Succession::pack() {
  Handover handover{.predecessors = predecessors_.hand_over(),
                    .sender = {.pid = ::getpid(), .stands_in = stands_in()}};
  target_.add_own_part_to(handover);
  for (activator::Service* service : activator_.active()) {
    Handover::Service& handed = handover.services.emplace_back(
        Handover::Service{.name = service->settings().name, .state = service->hand_over()});
    const activator::WorkloadState& workload = service->workload().state();
    if (workload.traits().owned &&
        (workload.waking() || !std::holds_alternative<std::monostate>(handed.state.backends))) {
      handed.settings = former_settings_of(service->settings());
    }
  }
  return write_handover(std::move(handover));
}

void Succession::end_upgrade(Successor::Outcome outcome) {
  successor_.reset();
  if (outcome.failure) {
    std::string line = *outcome.failure;
    std::ranges::replace(line, '\n', ' ');
    Log().error("the upgrade has failed, and nothing has changed: {}", line);
    origin_.systemd.notify("READY=1\nSTATUS=the upgrade has failed: " + line.substr(0, 1000));
  } else {
    Log().info("process {} (rouse {}) has taken over; process {} finishes its requests",
               outcome.ready.pid, outcome.ready.release, ::getpid());
    origin_.systemd.notify(stands_in()
                               ? std::string("READY=1\nSTATUS=")
                               : fmt::format("MAINPID={}\nREADY=1\nSTATUS=", outcome.ready.pid));
    predecessors_.let_go();
    old_generation_.emplace(control_, activator_, std::move(outcome.link), stands_in(), target_);
  }
  std::exchange(on_upgraded_, nullptr)(outcome.ready, outcome.failure);
}

}  // namespace rouse::app
