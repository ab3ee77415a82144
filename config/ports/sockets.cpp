#include "config/ports/sockets.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/net/listen.h"

namespace rouse::config::ports {
namespace {

constexpr Duration bind_retry_pause = 2s;

}  // namespace

bool Sockets::sync(const Record& record, const std::vector<PrivatePort>& ports, Instant now) {
  Routed routed;
  for (const PrivatePort& port : ports) {
    routed.emplace(PortKey::of(port), &port);
  }
  bool changed = review_open(record, routed, now);
  auto earlier_failures = std::exchange(failures_, {});
  for (const auto& [number, assignment] : record.numbers) {
    if (!opening_ || assignment.state == Assignment::State::released || open_.contains(number)) {
      continue;
    }
    const auto port = routed.find(assignment.port);
    if (port == routed.end()) {
      continue;
    }
    if (auto failure = earlier_failures.extract(number); failure && now < failure.mapped().retry) {
      failures_.insert(std::move(failure));
    } else {
      changed = bind(number, *port->second, now) || changed;
    }
  }
  return changed;
}

bool Sockets::review_open(const Record& record, const Routed& routed, Instant now) {
  bool changed = false;
  for (auto& [number, each] : open_) {
    const auto port = routed.find(PortKey::of(each.port));
    const auto recorded = record.numbers.find(number);
    const bool assigned =
        recorded != record.numbers.end() && recorded->second.state != Assignment::State::released;
    if (port == routed.end() || (assigned && recorded->second.port != port->first)) {
      each.closes = now;
      continue;
    }
    each.closes = assigned ? end_of_time : std::min(each.closes, now + port_linger);
    if (each.port != *port->second) {
      each.port = *port->second;
      changed = true;
    }
  }
  const size_t closed =
      std::erase_if(open_, [now](const auto& entry) { return entry.second.closes <= now; });
  return changed || closed > 0;
}

// All workers share the one socket, or a thousand ports would take a thousand files for each.
bool Sockets::bind(uint16_t number, const PrivatePort& port, Instant now) {
  Failure failure{.port = port, .retry = now + bind_retry_pause};
  if (open_.size() >= most_) {
    failure.message =
        fmt::format("the limit on open files leaves room for only {} private ports", most_);
  } else {
    try {
      ListeningSockets bound = listen_on({.ip = address_, .port = number}, 1);
      open_[number] = {
          .port = port,
          .socket = std::make_shared<const Descriptor>(std::move(bound.sockets.front()))};
      return true;
    } catch (const std::system_error& error) {
      failure.message = error.what();
      failure.taken = error.code() == std::errc::address_in_use;
    }
  }
  failures_.emplace(number, std::move(failure));
  return false;
}

Instant Sockets::next_deadline() const {
  Instant next = end_of_time;
  for (const auto& [number, each] : open_) {
    next = std::min(next, each.closes);
  }
  for (const auto& [number, failure] : failures_) {
    next = std::min(next, failure.retry);
  }
  return next;
}

}  // namespace rouse::config::ports
