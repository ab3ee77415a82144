#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "activator/drivers/endpoint_source.h"
#include "base/event/clock.h"
#include "config/model/service.h"

namespace rouse::activator {

// A workload whose replicas take a while to start, and whose controller has a mind of its own. A
// replica's key is its port.
class FakePlatform : NonCopyable {
 public:
  enum class Kind : uint8_t { steerable, ordinal, opaque };

  struct Pod {
    uint16_t port = 0;
    Instant ready_at;
    std::optional<Devices> devices{};
  };

  explicit FakePlatform(Clock& clock) : clock_(clock), timer_(clock, [this] { publish(); }) {}

  // One more view of it, as a service has.
  std::shared_ptr<EndpointSource> source() {
    auto view = std::make_shared<View>(*this);
    publish();
    return view;
  }

  void set_size(unsigned size, const std::vector<std::string>& victims = {}) {
    while (pods.size() < size) {
      const Instant free_at = one_place && !exits_.empty() ? exits_.rbegin()->first : Instant{};
      pods.push_back({.port = ++started, .ready_at = std::max(clock_.now(), free_at) + start_time});
      if (!next_devices_.empty()) {
        pods.back().devices = next_devices_.back();
        next_devices_.pop_back();
      }
    }
    for (const std::string& victim :
         kind == Kind::steerable ? victims : std::vector<std::string>()) {
      const auto pod = std::ranges::find(pods, std::stoi(victim), &Pod::port);
      if (pods.size() > size && pod != pods.end()) {
        stop(pod);
      }
    }
    while (pods.size() > size) {
      const size_t place = kind == Kind::opaque ? random_() % pods.size() : pods.size() - 1;
      stop(pods.begin() + static_cast<ptrdiff_t>(place));
    }
    largest = std::max(largest, size);
    publish();
  }

  void publish() {
    ObservedScale scale = extra;
    std::vector<Endpoint> endpoints = extra_endpoints;
    scale.synced = synced;
    scale.size = synced ? std::optional(size()) : std::nullopt;
    scale.steerable = kind == Kind::steerable;
    Instant next = end_of_time;
    exits_.erase(exits_.begin(), exits_.upper_bound(clock_.now()));
    scale.devices = devices();
    scale.stopping = static_cast<unsigned>(exits_.size());
    if (!exits_.empty()) {
      next = exits_.begin()->first;
    }
    for (unsigned ordinal = 0; const Pod& pod : pods) {
      const std::string key = std::to_string(pod.port);
      scale.replicas.push_back(
          {.key = key,
           .name = "pod " + key,
           .running = true,
           .ordinal = kind == Kind::ordinal ? std::optional(ordinal++) : std::nullopt,
           .paged_out = frozen.contains(key) ? paged_out : std::nullopt});
      if (pod.ready_at <= clock_.now()) {
        endpoints.push_back({.id = key, .addresses = {{Ip::loopback_v4(), pod.port}}});
      } else {
        next = std::min(next, pod.ready_at);
      }
    }
    if (one_place && !exits_.empty()) {
      scale.replicas.clear();
    }
    if (lagging) {
      scale.replicas = extra.replicas;
      endpoints = extra_endpoints;
    }
    timer_.start_at(next);
    for (View* view : views_) {
      view->show(scale, {.synced = true, .endpoints = endpoints, .workload = name});
    }
  }

  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(pods.size()); }
  [[nodiscard]] unsigned alive() const {
    return size() +
           static_cast<unsigned>(std::distance(exits_.upper_bound(clock_.now()), exits_.end()));
  }
  [[nodiscard]] HeldDevices devices() const {
    HeldDevices held;
    for (const Pod& pod : pods) {
      held.add(pod.devices, false);
    }
    for (const auto& [time, given] : exits_) {
      if (time > clock_.now()) {
        held.add(given, true);
      }
    }
    return held;
  }
  [[nodiscard]] bool runs(uint16_t port) const {
    return std::ranges::count(pods, port, &Pod::port) > 0;
  }

  std::string name = "fake";  // Without one, its replicas end with rouse as processes do.
  Kind kind = Kind::steerable;
  bool synced = true;
  bool writable = true;
  bool one_place = false;  // A replica starts only once the last has gone.
  bool lagging = false;    // Its size is seen, but not its pods.
  Duration start_time{};
  Duration stop_time{};
  ObservedScale extra;
  std::vector<Endpoint> extra_endpoints;
  std::optional<Failure> defect;  // For a preflight to find.
  std::function<void(uint16_t port)> on_stop = [](uint16_t) {};
  std::set<std::string> frozen;
  std::optional<Failure> freeze_failure;
  std::optional<PagedOut> paged_out;  // Of each that is frozen.
  bool outlives_rouse = false;        // For one without a name.
  config::Service anticipated;
  std::vector<Pod> pods;
  std::vector<Event> events;
  uint16_t started = 0;
  unsigned largest = 0;

 private:
  class View final : public EndpointSource, public ScaleTarget {
   public:
    explicit View(FakePlatform& platform) : platform_(platform) { platform.views_.push_back(this); }
    ~View() override { platform_.views_.remove(this); }

    void assign_devices(const std::vector<Devices>& of_each) override {
      platform_.next_devices_ = of_each;
    }
    void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) override {
      if (from == platform_.size() && platform_.writable) {
        platform_.set_size(to, victims);
      }
    }
    std::shared_ptr<ScaleTarget> open_target() override {
      auto view = std::make_shared<View>(platform_);
      platform_.publish();
      return view;
    }
    [[nodiscard]] Traits traits() const override {
      return {.owned = platform_.name.empty(),
              .ends_with_rouse = platform_.ends_with_rouse(),
              .keeps_doze = !platform_.name.empty()};
    }
    void anticipate(const config::Service& next) override { platform_.anticipated = next; }
    void preflight(const std::function<void(std::optional<Failure>)>& callback) override {
      callback(platform_.defect);
    }
    void store(const StoredState& stored) override {
      platform_.extra.stored = stored;
      platform_.publish();
    }
    void store_doze(const std::optional<DozeRecord>& record) override {
      if (traits().keeps_doze) {
        platform_.extra.doze = record;
        platform_.publish();
      }
    }
    void freeze(const std::string& replica,
                const std::function<void(std::optional<Failure>)>& callback) override {
      platform_.frozen.insert(replica);
      callback(platform_.freeze_failure);
    }
    void thaw(const std::string& replica) override { platform_.frozen.erase(replica); }
    void shut_down() override {
      if (platform_.ends_with_rouse()) {
        platform_.set_size(0);
      }
    }
    [[nodiscard]] bool delays_exit() const override {
      return platform_.ends_with_rouse() && platform_.alive() > 0;
    }
    void record(const Event& event) override { platform_.events.push_back(event); }
    void show(const ObservedScale& scale, ObservedEndpoints endpoints) {
      ScaleTarget::publish(scale);
      EndpointSource::publish(std::move(endpoints));
    }

   private:
    FakePlatform& platform_;
  };

  [[nodiscard]] bool ends_with_rouse() const { return name.empty() && !outlives_rouse; }
  void stop(std::vector<Pod>::iterator pod) {
    on_stop(pod->port);
    frozen.erase(std::to_string(pod->port));
    exits_.emplace(clock_.now() + stop_time, pod->devices);
    pods.erase(pod);
  }

  Clock& clock_;
  Timer timer_;
  std::list<View*> views_;
  std::multimap<Instant, std::optional<Devices>> exits_;  // Of those that are stopping.
  std::vector<Devices> next_devices_;
  std::mt19937 random_{1};
};

}  // namespace rouse::activator
