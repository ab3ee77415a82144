#include "activator/simulation/process_driver.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include "activator/drivers/local/local_driver.h"
#include "config/model/service.h"

namespace rouse::activator::simulation {
namespace {

// A second, as docs/reference/waking.md says, and as much again for a rouse that notices late.
constexpr Duration short_life = 2s;
constexpr unsigned most_short_lives = 3;

class ProcessDriver final : public LocalDriver {
 public:
  ProcessDriver(World& world, Thread& control, Fleet& fleet, const config::Service& settings,
                Host host)
      : world_(world),
        control_(control),
        fleet_(fleet),
        host_(std::move(host)),
        command_(command_of(settings)),
        watcher_(fleet.watchers.insert(fleet.watchers.end(),
                                       {.on_change = [this] { refresh(); },
                                        .on_exit = [this](const Pod& pod) { take_exit(pod); }})) {
    configure(settings);
  }
  ~ProcessDriver() override { fleet_.watchers.erase(watcher_); }

  [[nodiscard]] Traits traits() const override { return {.owned = true, .ends_with_rouse = true}; }

  void configure(const config::Service& settings) override {
    places_ = settings.scale.max.value_or(1);
    fleet_.set_places(places_);
  }

  void assign_devices(const std::vector<Devices>& of_each) override {
    fleet_.next_devices.insert(fleet_.next_devices.end(), of_each.begin(), of_each.end());
  }

  void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) override {
    if (from == fleet_.size() && !shut_down_) {
      failure_.reset();
      fleet_.command = command_;
      Intent intent = fleet_.intent_of(host_.name, fleet_.sighting(), from, to, victims);
      intent.versions_seen = host_.versions_seen();
      fleet_.set_size(std::min(to, std::max(from, places_)), intent);
    }
  }

  void freeze(const std::string& replica,
              const std::function<void(std::optional<Failure>)>& callback) override {
    const auto tell = [callback, failure = fleet_.pauses.freeze(host_, replica)] {
      callback(failure);
    };
    freezes_.erase(replica);
    freezes_.try_emplace(replica, control_, tell).first->second.start(world_.dice.up_to(20ms));
  }

  void thaw(const std::string& replica) override { fleet_.pauses.thaw(host_, replica); }

  void give_up(const std::string& cause) override {
    resize(fleet_.size(), 0, {});
    note_exit({.cause = cause});
    refresh();
  }

  void shut_down() override {
    if (fleet_.size() > 0) {
      resize(fleet_.size(), 0, {});
    }
    shut_down_ = true;
  }

 private:
  // The last process fails a wake if rouse has not seen it ready, or if it keeps dying young.
  void take_exit(const Pod& pod) {
    note_exit({.cause = "it exited"});
    if (fleet_.size() > 0) {
      return;
    }
    const Instant ready_at = pod.ready_at.value_or(world_.now());
    short_lives_ = world_.now() - ready_at < short_life ? short_lives_ + 1 : 0;
    if (ready_at >= world_.caught_up_at() || short_lives_ >= most_short_lives) {
      host_.on_cause_to_fail();
    }
  }

  void note_exit(const Failure& failure) {
    ++exits_;
    last_exit_ = failure;
    if (fleet_.size() == 0) {
      failure_ = failure;
    }
  }

  void refresh() {
    Sighting next = shut_down_ ? Sighting{.scale = {.synced = true, .size = 0}} : fleet_.sighting();
    next.scale.failure = failure_;
    next.scale.exits = exits_;
    next.scale.last_exit = last_exit_;
    publish(std::move(next.scale), std::move(next.endpoints));
  }

  World& world_;
  Thread& control_;
  Fleet& fleet_;
  Host host_;
  std::string command_;
  std::list<Fleet::Watcher>::iterator watcher_;
  std::map<std::string, Timer> freezes_;
  unsigned places_ = 1;
  bool shut_down_ = false;
  uint64_t exits_ = 0;
  unsigned short_lives_ = 0;
  std::optional<Failure> failure_;
  std::optional<Failure> last_exit_;
};

}  // namespace

std::shared_ptr<EndpointSource> open_processes(World& world, Thread& control, Fleet& fleet,
                                               const config::Service& settings, Host host) {
  return std::make_shared<ProcessDriver>(world, control, fleet, settings, std::move(host));
}

}  // namespace rouse::activator::simulation
