#include "config/ports/slice_plan.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace rouse::config::ports {
namespace {

class SlicePlanner {
 public:
  SlicePlanner(const Record& record, const View& view) : record_(record), view_(view) {
    // Of a port's numbers the current one comes first, and so wins a tie.
    for (const auto state : {Assignment::State::current, Assignment::State::replaced}) {
      for (const auto& [number, assignment] : record.numbers) {
        if (assignment.state == state) {
          numbers_[assignment.port].push_back(number);
        }
      }
    }
  }

  [[nodiscard]] std::vector<SliceChange> plan() const {
    std::vector<SliceChange> changes;
    for (const auto& [name, service] : view_.services) {
      const View::FoundSlice* found = slice_of(name);
      std::optional<Slice> wanted = wanted_for(name, service, found);
      if (found == nullptr && wanted) {
        changes.push_back({.service = name, .content = std::move(wanted)});
      } else if (found != nullptr && (found->tampered || wanted != found->content)) {
        changes.push_back({name, found->version, std::move(wanted)});
      }
    }
    for (const auto& [name, found] : view_.slices) {
      if (found.abandoned && !view_.services.contains(name)) {
        changes.push_back({.service = name, .version = found.version});
      }
    }
    std::ranges::partition(changes,
                           [this](const SliceChange& change) { return is_urgent(change); });
    return changes;
  }

 private:
  using Replicas = std::vector<const Replica*>;

  [[nodiscard]] const View::FoundSlice* slice_of(const ObjectName& service) const {
    const auto found = view_.slices.find(service);
    return found == view_.slices.end() ? nullptr : &found->second;
  }

  // One that only adds a replica can wait.
  [[nodiscard]] bool is_urgent(const SliceChange& change) const {
    const View::FoundSlice* found = slice_of(change.service);
    return found == nullptr || !change.content || found->content.addresses.empty() ||
           !std::ranges::includes(change.content->addresses, found->content.addresses);
  }

  [[nodiscard]] std::optional<Slice> wanted_for(const ObjectName& name,
                                                const View::Service& service,
                                                const View::FoundSlice* found) const {
    const bool ownerless = view_.owner.kind == View::Owner::Kind::gone;
    // A slice's family cannot be changed.
    if (service.handed_back ||
        (found == nullptr ? ownerless : found->content.family != view_.family)) {
      return std::nullopt;
    }
    std::vector<kube::Port> ports = service.ports;
    if (found != nullptr) {
      std::ranges::sort(ports, {}, [found](const kube::Port& port) {
        const bool is_new =
            std::ranges::count(found->content.ports, port.name, &kube::Port::name) == 0;
        return std::pair(is_new, std::string_view(port.name));
      });
    }
    Slice slice = served_by(Replica::Stage::serving, name, service, ports);
    if (slice.ports.size() < ports.size()) {
      Slice last_resort = served_by(Replica::Stage::leaving, name, service, ports);
      if (last_resort.ports.size() > slice.ports.size()) {
        slice = std::move(last_resort);
      }
    }
    // An empty slice stays, since it alone tells a later run that the Service is to be handed back.
    if (slice.ports.empty()) {
      if (found == nullptr || found->content.service_uid != service.uid) {
        return std::nullopt;
      }
      slice.ports = found->content.ports;
    }
    if (ownerless) {
      slice.owner_uid = found->content.owner_uid;
    }
    // With no replica to stay, none would be left to take a terminating one out again.
    if (service.of_gateway && !slice.addresses.empty()) {
      add_local_endpoints(slice);
    }
    return slice;
  }

  void add_local_endpoints(Slice& slice) const {
    for (const Replica& replica : record_.replicas) {
      const Ip& address = replica.beacon.ip;
      const auto node = view_.nodes.find(address);
      const auto listens = [&replica](const kube::Port& port) {
        return replica.listening.contains(port.number);
      };
      if (node == view_.nodes.end() || !std::ranges::all_of(slice.ports, listens)) {
        continue;
      }
      slice.nodes.insert(*node);
      if (!slice.addresses.contains(address)) {
        slice.terminating.insert(address);
      }
    }
  }

  // A port is left out if it would leave the earlier ones without a replica.
  [[nodiscard]] Slice served_by(Replica::Stage stage, const ObjectName& name,
                                const View::Service& service,
                                const std::vector<kube::Port>& ports) const {
    Slice slice{.service_uid = service.uid,
                .owner_uid = view_.owner.uid.empty() ? service.uid : view_.owner.uid,
                .family = view_.family};
    Replicas replicas;
    for (const Replica& replica : record_.replicas) {
      if (replica.stage == stage && kube::family_of(replica.beacon.ip) == view_.family) {
        replicas.push_back(&replica);
      }
    }
    for (const kube::Port& port : ports) {
      auto [number, listeners] =
          best_number({name.namespace_name, service.uid, port.name}, replicas);
      if (!listeners.empty()) {
        slice.ports.emplace_back(port).number = number;
        replicas = std::move(listeners);
      }
    }
    std::ranges::sort(slice.ports, {}, &kube::Port::name);
    if (!slice.ports.empty()) {
      for (const Replica* replica : replicas) {
        slice.addresses.insert(replica->beacon.ip);
      }
    }
    return slice;
  }

  // The one that most of `replicas` listen on, and those replicas.
  [[nodiscard]] std::pair<uint16_t, Replicas> best_number(const PortKey& port,
                                                          const Replicas& replicas) const {
    std::pair<uint16_t, Replicas> best;
    const auto known = numbers_.find(port);
    if (known == numbers_.end()) {
      return best;
    }
    for (const uint16_t number : known->second) {
      Replicas listeners;
      std::ranges::copy_if(replicas, std::back_inserter(listeners), [number](const Replica* each) {
        return each->listening.contains(number);
      });
      if (listeners.size() > best.second.size()) {
        best = {number, std::move(listeners)};
      }
    }
    return best;
  }

  const Record& record_;
  const View& view_;
  std::map<PortKey, std::vector<uint16_t>> numbers_;
};

}  // namespace

std::vector<SliceChange> plan_slices(const Record& record, const View& view) {
  return SlicePlanner(record, view).plan();
}

}  // namespace rouse::config::ports
