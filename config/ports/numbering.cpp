#include "config/ports/numbering.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace rouse::config::ports {
namespace {

// Two runs at one address, as during an upgrade, would take each new number from each other.
Numbers taken_numbers(const Record& record) {
  Numbers taken;
  for (const Replica& replica : record.replicas) {
    const auto serves_there = [&replica](const Replica& each) {
      return each.stage == Replica::Stage::serving && each.beacon.ip == replica.beacon.ip;
    };
    if (serves_there(replica) && std::ranges::count_if(record.replicas, serves_there) == 1) {
      taken.insert(replica.taken.begin(), replica.taken.end());
    }
  }
  return taken;
}

class Numbering {
 public:
  Numbering(Record& record, const View& view, PortRange range, std::chrono::sys_seconds now)
      : record_(record), view_(view), range_(range), now_(now), taken_(taken_numbers(record)) {
    for (const auto& [name, slice] : view.slices) {
      for (const kube::Port& port : slice.content.ports) {
        ++listings_[port.number];
      }
    }
    for (const Replica& replica : record.replicas) {
      bound_.insert(replica.listening.begin(), replica.listening.end());
    }
  }

  std::map<ObjectName, Shortage> run() {
    forget_rested();
    take_stock();
    std::map<ObjectName, Shortage> shortages;
    std::set<PortKey> wanted;
    for (const auto& [name, service] : view_.services) {
      if (service.handed_back) {
        continue;
      }
      for (const kube::Port& port : service.ports) {
        const PortKey& key = *wanted.insert({name.namespace_name, service.uid, port.name}).first;
        if (const auto shortage = provide(name, key)) {
          shortages.emplace(name, *shortage);
        }
      }
    }
    release_unused(wanted);
    return shortages;
  }

 private:
  using State = Assignment::State;

  [[nodiscard]] size_t range_size() const { return size_t{range_.last} - range_.first + 1; }
  [[nodiscard]] bool in_range(uint16_t number) const {
    return number >= range_.first && number <= range_.last;
  }

  void forget_rested() {
    std::erase_if(record_.numbers, [this](const auto& entry) {
      const auto& [number, assignment] = entry;
      return assignment.state == State::released && now_ >= assignment.released_at + number_rest &&
             !listings_.contains(number) && !bound_.contains(number);
    });
  }

  // Numbers that rest count against their namespace, or it could use up the range by churn.
  void take_stock() {
    size_t outside = 0;
    for (const auto& [number, assignment] : record_.numbers) {
      if (assignment.state == State::current) {
        current_.emplace(assignment.port, number);
      }
      ++(in_range(number) ? held_[assignment.port.namespace_name] : outside);
    }
    const size_t capacity = std::min(range_size(), most_numbers - std::min(outside, most_numbers));
    free_ = capacity - std::min(capacity, record_.numbers.size() - outside);
  }

  // A port keeps a number that it should not have for as long as there is no other.
  std::optional<Shortage> provide(const ObjectName& service, const PortKey& key) {
    const auto old = current_.find(key);
    const bool has_one = old != current_.end();
    if (has_one && in_range(old->second) && !taken_.contains(old->second)) {
      return std::nullopt;
    }
    size_t& held = held_[key.namespace_name];
    const bool within_share = held < 3 * free_;
    std::optional<uint16_t> number;
    if (within_share) {
      number = has_one ? std::nullopt : number_in_slice(service, key);
      number = number ? number : next_free();
    }
    if (!number) {
      const Shortage shortage = within_share || free_ == 0 ? Shortage::range : Shortage::share;
      return has_one ? std::nullopt : std::optional(shortage);
    }
    if (has_one) {
      record_.numbers.at(old->second).state = State::replaced;
    }
    record_.numbers.emplace(*number, Assignment{.port = key});
    ++held;
    --free_;
    return std::nullopt;
  }

  // If the record has been lost, the slices still know the numbers.
  [[nodiscard]] std::optional<uint16_t> number_in_slice(const ObjectName& service,
                                                        const PortKey& key) const {
    const auto slice = view_.slices.find(service);
    if (slice == view_.slices.end() || slice->second.content.service_uid != key.service_uid) {
      return std::nullopt;
    }
    for (const kube::Port& port : slice->second.content.ports) {
      if (port.name == key.port_name && in_range(port.number) &&
          !record_.numbers.contains(port.number) && listings_.at(port.number) == 1) {
        return port.number;
      }
    }
    return std::nullopt;
  }

  // In turn, so that a number comes round again as late as the range allows.
  std::optional<uint16_t> next_free() {
    uint16_t number = record_.last_given;
    for (size_t tried = 0; tried < range_size(); ++tried) {
      number = in_range(number) && number != range_.last ? static_cast<uint16_t>(number + 1)
                                                         : range_.first;
      if (!record_.numbers.contains(number) && !listings_.contains(number) &&
          !bound_.contains(number)) {
        return record_.last_given = number;
      }
    }
    free_ = 0;
    return std::nullopt;
  }

  void release_unused(const std::set<PortKey>& wanted) {
    for (auto& [number, assignment] : record_.numbers) {
      const bool needed = assignment.state == State::current && wanted.contains(assignment.port);
      if (assignment.state != State::released && !needed && !listings_.contains(number) &&
          view_.knows(assignment.port.namespace_name)) {
        assignment.state = State::released;
        assignment.released_at = now_;
      }
    }
  }

  Record& record_;
  const View& view_;
  PortRange range_;
  std::chrono::sys_seconds now_;
  Numbers taken_;
  Numbers bound_;
  std::map<uint16_t, unsigned> listings_;  // How many slices list each number.
  std::map<PortKey, uint16_t> current_;
  std::map<std::string, size_t> held_;  // By namespace.
  size_t free_ = 0;
};

}  // namespace

std::map<ObjectName, Shortage> assign_numbers(Record& record, const View& view, PortRange range,
                                              std::chrono::sys_seconds now) {
  return Numbering(record, view, range, now).run();
}

}  // namespace rouse::config::ports
