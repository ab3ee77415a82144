#include "activator/callers/own_address_watch.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace rouse::activator::callers {
namespace {

// In a large cluster some slice is always changing, so passes get a fixed share of the time.
constexpr int slice_pass_rest_factor = 20;

}  // namespace

OwnAddressWatch::OwnAddressWatch(kube::Cluster& cluster, const config::Cluster& settings,
                                 const Ip& address, SharedDirectory& directory)
    : loop_(cluster.client.loop()),
      address_(address),
      range_(settings.ports),
      directory_(directory) {
  const auto store_of = [&cluster](const std::string& name) -> auto& {
    return cluster.watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices, name);
  };
  const auto on_change = [this] { timer_.start_at(rested_at_); };
  std::set<std::string> names(settings.namespaces.begin(), settings.namespaces.end());
  if (settings.peers) {
    const auto& [home, service] = settings.peers->service;
    of_peers_.emplace(store_of(home), home,
                      kube::Labels{{kube::EndpointSlice::service_label, service}}, on_change);
    names.insert(home);
  }
  if (settings.namespaces.empty()) {
    names = {""};
  }
  for (const std::string& name : names) {
    of_namespaces_.emplace_back(store_of(name), name, kube::everything(), on_change);
  }
  sync();
}

void OwnAddressWatch::sync() {
  const Instant began = std::chrono::steady_clock::now();
  std::set<Ip> addresses{address_};
  if (of_peers_) {
    for (const kube::EndpointSlice* slice : of_peers_->objects()) {
      for (const kube::EndpointSlice::Endpoint& endpoint : slice->endpoints) {
        addresses.insert(endpoint.ip);
      }
    }
  }
  std::map<uint16_t, std::string> detours;
  for (const Slices& slices : of_namespaces_) {
    for (const kube::EndpointSlice* slice : slices.objects()) {
      if (slice->own ||
          std::ranges::count(slice->endpoints, address_, &kube::EndpointSlice::Endpoint::ip) == 0) {
        continue;
      }
      for (const kube::Port& port : slice->ports) {
        if (port.number >= range_.first && port.number <= range_.last) {
          detours.emplace(port.number, slice->namespace_name + "/" + slice->name);
        }
      }
    }
  }
  if (const Directory& known = directory_.read();
      known.own_addresses != addresses || known.detours != detours) {
    directory_.change([&](Directory& directory) {
      directory.own_addresses.swap(addresses);
      directory.detours.swap(detours);
    });
  }
  rested_at_ = loop_.now() + slice_pass_rest_factor * (std::chrono::steady_clock::now() - began);
}

}  // namespace rouse::activator::callers
