#include "fuzz/http/rig.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "fuzz/target.h"
#include "proxy/greeting.h"

namespace rouse::fuzz {
namespace {

constexpr size_t header_bytes = size_t{10} << 10;

proxy::Entrance entrance_without_a_port(const config::Listener& listener) {
  static const auto silent = std::make_shared<const Descriptor>(::eventfd(0, 0));
  return {.socket = silent, .settings = listener};
}

bool is_unused(Quota& quota) { return Quota::Share(quota).take(quota.limit()); }

}  // namespace

Rig::Rig(Loop& loop, config::Service service, const config::Listener& listener)
    : rotation_{.settings = std::make_shared<const config::Service>(std::move(service)),
                .scaled = true},
      gate_(loop, std::make_shared<const activator::Rotation>(rotation_), commons_,
            {.on_demand = [](uint64_t, const activator::Visit&) {},
             .on_load = [](const activator::LoadStep&) {}}),
      forwarder_(loop, keyring_, access_log_, backend_places_),
      server_(loop,
              std::make_shared<const config::Config>(
                  config::Config{.limits = {.header_bytes = header_bytes}}),
              entrance_without_a_port(listener), places_, witness_) {
  commons_.held_requests.set_limit(8);
  forwarder_.set_header_bytes(header_bytes);
  forwarder_.set_router({.table = std::make_shared<const proxy::RouteTable>(
                             proxy::RouteTable::Services{rotation_.settings}),
                         .gates = {&gate_}});
  toggle_backend();
}

std::string Rig::accept(Descriptor client) {
  const Ip address(in_addr{++clients_});
  Quota::Share place(places_);
  require(place.take(1), "there is room for a client");
  server_.connections().add<proxy::Greeting>(server_, std::move(client), address, std::move(place));
  return address.text();
}

void Rig::toggle_backend() {
  ++rotation_.serial;
  if (std::exchange(rotation_.backends, {}).empty()) {
    ++rotation_.wakes;
    rotation_.backends = {{.id = "backend",
                           .copy = "backend",
                           .address = {.ip = Ip::loopback_v4()},
                           .protocol = *rotation_.settings->protocol}};
  }
  gate_.apply(std::make_shared<const activator::Rotation>(rotation_));
}

void Rig::make_room() {
  forwarder_.shed_dawdlers(server_.config().timeouts);
  server_.connections().turn_over();
}

void Rig::check_that_nothing_is_left() {
  require(std::ranges::all_of(testimonies(), &Testimony::closed), "every request ends");
  const activator::Usage usage = gate_.usage();
  require(!usage.active() && usage.parting == 0, "the service can go to sleep");
  require(is_unused(places_) && is_unused(backend_places_) && is_unused(held_bytes_) &&
              is_unused(held_connections_) && is_unused(commons_.held_requests),
          "all room is given back");

  activator::RequestTally tally = usage.requests;
  tally.add(forwarder_.unrouted());
  uint64_t counted = 0;
  for (const auto& outcome : tally.outcomes) {
    counted += outcome.count;
  }
  require(counted == testimonies().size(), "every request is counted once");
}

}  // namespace rouse::fuzz
