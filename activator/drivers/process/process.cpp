#include "activator/drivers/process/process.h"

#include <algorithm>
#include <list>
#include <optional>
#include <stdexcept>
#include <utility>

#include "activator/drivers/local/local_driver.h"
#include "activator/drivers/local/local_port.h"
#include "activator/drivers/local/local_probe.h"
#include "activator/drivers/local/local_socket.h"
#include "activator/drivers/local/preflight.h"
#include "activator/drivers/local/visible_devices.h"
#include "activator/drivers/process/process_tree.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// The same for every rouse that runs this service, in any version, so it is FNV-1a and not
// std::hash.
MachineMark orphan_mark_of(const std::string& name, const std::filesystem::path& directory) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : (directory / name).string()) {
    hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }
  return static_cast<MachineMark>((hash >> 2U) | (uint64_t{1} << 61U));
}

auto find_living(auto& runs, const std::string& id) {
  return std::ranges::find_if(runs,
                              [&id](const auto& run) { return run.id == id && run.living(); });
}

class ProcessDriver final : public LocalDriver {
 public:
  ProcessDriver(Loop& loop, const config::Service& service)
      : loop_(loop), log_(service.name), probe_(service), has_orphans_(service.pool.has_value()) {
    configure(service);
  }

  // Replicas above a lower `max` are left to be drained.
  void configure(const config::Service& service) override {
    settings_ = std::get<config::Process>(service.driver);
    on_socket_ = config::listens_on_socket(settings_);
    probe_ = LocalProbe(service);
    protocol_ = service.protocol.value_or(config::Protocol::http1);
    places_ = service.scale.max.value_or(1);
    orphan_mark_ = orphan_mark_of(service.name, settings_.directory);
    reserved_.reset();
    if (settings_.port) {
      reserved_.emplace(*settings_.port);
    }
    for (Run& run : runs_) {
      run.tree.set_stop(settings_.stop_timeout, settings_.stop_signal);
    }
    update();
  }

  [[nodiscard]] Traits traits() const override { return {.owned = true, .ends_with_rouse = true}; }

  void assign_devices(const std::vector<Devices>& of_each) override {
    next_devices_.insert(next_devices_.end(), of_each.begin(), of_each.end());
  }

  void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) override {
    if (from != size_ || shut_down_) {
      return;
    }
    size_ = std::min(to, std::max(from, places_));
    failure_.reset();
    for (const std::string& victim : victims) {
      const auto run = std::ranges::find(runs_, victim, &Run::id);
      if (run != runs_.end() && living() > size_) {
        run->tree.stop();
      }
    }
    update();
  }

  void preflight(const std::function<void(std::optional<Failure>)>& callback) override {
    run_preflight(
        loop_, [settings = settings_] { return why_cannot_run(settings.command, settings); },
        callback);
  }

  void freeze(const std::string& replica,
              const std::function<void(std::optional<Failure>)>& callback) override {
    if (const auto run = find_living(runs_, replica); run != runs_.end()) {
      run->tree.freeze(callback);
    } else {
      callback(Failure{.cause = "the backend has ended"});
    }
  }

  void thaw(const std::string& replica) override {
    if (const auto run = find_living(runs_, replica); run != runs_.end()) {
      run->tree.thaw();
      publish_state();
    }
  }

  [[nodiscard]] std::optional<Invocation> invocation_for(
      const std::string& replica, const config::Command& command) const override {
    const auto run = find_living(runs_, replica);
    // To kill(1), a PID of 0 would be the caller's own group.
    if (run == runs_.end() || run->tree.command() == 0) {
      return std::nullopt;
    }
    config::Process settings = settings_;
    if (std::ranges::count(settings.env_files.variables, "PID", &config::FileVariable::name) == 0) {
      settings.env.try_emplace("PID", std::to_string(run->tree.command()));
    }
    return invocation_of(command, settings, run->port.number(), run->socket.path());
  }

  void give_up(const std::string& cause) override {
    const auto run = std::ranges::find_if(runs_, &Run::living);
    shrink_by_failure(
        0, {.cause = cause, .output = run != runs_.end() ? run->tree.output_tail() : ""});
    update();
  }

  void shut_down() override {
    shut_down_ = true;
    size_ = 0;
    update();
  }

  [[nodiscard]] bool delays_exit() const override { return !runs_.empty(); }

  HandedBackends hand_over() override {
    if (size_ == 0 && runs_.empty()) {
      return {};
    }
    HandedProcesses handed{
        .size = size_, .runs_started = runs_started_, .next_devices = next_devices_};
    for (const Run& run : runs_) {
      HandedProcess& process = handed.runs.emplace_back(run.tree.hand_over());
      process.id = run.id;
      process.devices = run.devices;
      process.port = run.port.number();
      process.socket = run.socket.folder();
    }
    return handed;
  }

  void take_over(const HandedBackends& backends) override {
    if (const auto* handed = std::get_if<HandedProcesses>(&backends)) {
      size_ = handed->size;
      runs_started_ = handed->runs_started;
      next_devices_ = handed->next_devices;
      for (const HandedProcess& process : handed->runs) {
        runs_.emplace_back(*this, process);
      }
      awaits_loop_ = true;
      start_retry_.start_soon();
      publish_state();
    }
  }

  void let_go() override {
    runs_.clear();
    shut_down();
  }

 private:
  // One replica of the service. It keeps its place and its port until all of it has gone.
  struct Run {
    explicit Run(ProcessDriver& driver)
        : id(std::to_string(++driver.runs_started_)),
          devices(driver.take_devices()),
          port(driver.settings_.port),
          socket(driver.on_socket_ ? LocalSocket(driver.settings_.user.account) : LocalSocket()),
          tree(driver.loop_, driver.log_, *driver.output(),
               invocation_of(driver.settings_.command,
                             with_visible_devices(driver.settings_, devices), port.number(),
                             socket.path()),
               driver.order_for(socket), callbacks_to(driver)) {
      socket.note_in_use();
    }

    Run(ProcessDriver& driver, const HandedProcess& handed)
        : id(handed.id),
          devices(handed.devices),
          port(LocalPort::Taken{handed.port}),
          socket(handed.socket),
          tree(driver.loop_, driver.log_, *driver.output(),
               invocation_of(driver.settings_.command, driver.settings_, port.number(),
                             socket.path()),
               driver.order_for(socket), handed, callbacks_to(driver)) {}

    ProcessTree::Callbacks callbacks_to(ProcessDriver& driver) {
      return {.on_failure = [&driver](Failure failure) { driver.on_failure(std::move(failure)); },
              .on_news = [&driver] { driver.update(); },
              .on_gone = [this, &driver] { driver.on_gone(*this); }};
    }

    [[nodiscard]] bool living() const { return !tree.stopping(); }

    std::string id;
    std::optional<Devices> devices;
    LocalPort port;
    LocalSocket socket;
    ProcessTree tree;
  };

  static constexpr Duration predecessor_poll = 50ms;

  [[nodiscard]] SupervisorOrder order_for(const LocalSocket& socket) const {
    SupervisorOrder order{.stop_timeout = settings_.stop_timeout,
                          .orphan_mark = orphan_mark_,
                          .stop_signal = settings_.stop_signal};
    socket.folder().copy(order.socket_folder.data(), order.socket_folder.size() - 1);
    return order;
  }

  std::optional<Devices> take_devices() {
    std::optional<Devices> devices;
    if (!next_devices_.empty()) {
      devices = std::move(next_devices_.front());
      next_devices_.erase(next_devices_.begin());
    }
    return devices;
  }

  [[nodiscard]] HeldDevices held_devices() const {
    HeldDevices held{.meant_unknown = living() + next_devices_.size() < size_,
                     .stopping_unknown = has_orphans_};
    for (const Run& run : runs_) {
      held.add(run.devices, !run.living());
    }
    for (const Devices& devices : next_devices_) {
      held.add(devices, false);
    }
    return held;
  }

  [[nodiscard]] unsigned living() const {
    return static_cast<unsigned>(std::ranges::count_if(runs_, &Run::living));
  }

  void on_failure(Failure failure) {
    shrink_by_failure(size_ - 1, std::move(failure));
    update();
  }

  // Whoever decides on sizes replaces the replica, if it is still wanted.
  void shrink_by_failure(unsigned size, Failure failure) {
    size_ = size;
    ++exits_;
    if (size_ == 0) {
      failure_ = failure;
    }
    last_exit_ = std::move(failure);
  }

  void on_gone(Run& gone) {
    gone.socket.remove();
    runs_.remove_if([&gone](const Run& run) { return &run == &gone; });
    update();
  }

  void update() {
    if (awaits_loop_) {
      return;
    }
    has_orphans_ = has_orphans_ && !shut_down_ && another_process_has(orphan_mark_);
    if (has_orphans_) {
      start_retry_.start(predecessor_poll);
    }
    for (Run& run : runs_) {
      if (size_ == 0) {
        run.tree.stop();
      }
    }
    try {
      for (unsigned count = living(); count < size_ && runs_.size() < places_; ++count) {
        predecessor_ = find_predecessor();
        if (!predecessor_.empty()) {
          start_retry_.start(predecessor_poll);
          break;
        }
        runs_.emplace_back(*this);
      }
    } catch (const std::runtime_error& error) {
      shrink_by_failure(living(), {.cause = error.what()});
    }
    next_devices_.resize(std::min<size_t>(next_devices_.size(), size_ - std::min(size_, living())));
    publish_state();
  }

  // What is on its way out but still has the service's port or files, as a clause, or empty.
  [[nodiscard]] std::string find_predecessor() const {
    if (settings_.port && LocalPort::is_given_out(*settings_.port)) {
      return fmt::format("port {} is in use by another service", *settings_.port);
    }
    return another_process_has(orphan_mark_)
               ? "the process that an earlier rouse started has not exited yet"
               : "";
  }

  [[nodiscard]] std::string obstacle() const {
    if (living() >= size_) {
      return {};
    }
    if (runs_.size() < places_) {
      return predecessor_;
    }
    for (const Run& run : runs_) {
      if (!run.tree.holdout().empty()) {
        return run.tree.holdout();
      }
    }
    return "the previous process has not exited yet";
  }

  void publish_state() {
    ObservedScale next{.synced = true,
                       .size = size_,
                       .devices = held_devices(),
                       .stopping = static_cast<unsigned>(runs_.size()) - living(),
                       .obstacle = obstacle(),
                       .failure = failure_,
                       .exits = exits_,
                       .last_exit = last_exit_,
                       .steerable = true};
    next.stopping += has_orphans_ ? places_ : 0;  // There may be that many.
    std::vector<Endpoint> endpoints;
    for (const Run& run : runs_) {
      if (run.living()) {
        Probe probe = probe_.at(settings_, run.port.number(), run.socket.path());
        probe.supervisor = run.tree.supervisor();
        endpoints.push_back(
            {.id = run.id,
             .addresses = run.socket ? std::vector{run.socket.address()} : run.port.addresses(),
             .probe = std::move(probe),
             .protocol = protocol_});
        next.replicas.push_back(
            {.key = run.id,
             .name = run.socket ? "the process on " + run.socket.address().text()
                                : "the process on port " + std::to_string(run.port.number()),
             .running = true,
             .ancestor = run.tree.supervisor(),
             .paged_out = run.tree.paged_out()});
      }
    }
    publish(std::move(next), std::move(endpoints));
  }

  Loop& loop_;
  Log log_;
  config::Process settings_;
  bool on_socket_ = false;
  LocalProbe probe_;
  bool has_orphans_;  // Of a killed rouse, which have their room in the pool until they exit.
  config::Protocol protocol_ = config::Protocol::http1;
  std::optional<ReservedPort> reserved_;
  MachineMark orphan_mark_ = 0;
  std::string predecessor_;
  unsigned places_ = 0;
  unsigned size_ = 0;
  bool shut_down_ = false;
  bool awaits_loop_ = false;  // It has taken over, and the upgrade may yet be called off.
  uint64_t runs_started_ = 0;
  uint64_t exits_ = 0;
  std::optional<Failure> failure_;
  std::optional<Failure> last_exit_;
  std::list<Run> runs_;
  std::vector<Devices> next_devices_;  // For the runs that have yet to start.
  Timer start_retry_{loop_, [this] {
                       awaits_loop_ = false;
                       update();
                     }};
};

}  // namespace

std::shared_ptr<EndpointSource> open_process(Loop& loop, const config::Service& service) {
  return std::make_shared<ProcessDriver>(loop, service);
}

}  // namespace rouse::activator
