#include "activator/service/readiness.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace rouse::activator {
namespace {

// Long enough for a server that restarts itself, as one that watches its source files does.
constexpr Duration longest_refusal = 5s;

}  // namespace

void Readiness::update(const std::vector<Endpoint>& endpoints, bool early) {
  // Nodes are moved over, so that running probers still point to their candidates.
  std::map<std::string, Candidate> listed;
  for (const Endpoint& endpoint : endpoints) {
    if (!endpoint.routed && !early) {
      continue;
    }
    listed.insert(candidates_.extract(endpoint.id));
    Candidate& candidate = listed[endpoint.id];
    if (candidate.endpoint != endpoint) {
      candidate.endpoint = endpoint;
      examine(candidate);
    }
    if (candidate.standing == Standing::standby && endpoint.routed) {
      candidate.standing = Standing::serving;
    }
  }
  candidates_.swap(listed);
  const auto serves = [](const Candidate& each) { return each.standing == Standing::serving; };
  if (std::ranges::none_of(candidates_ | std::views::values, serves)) {
    call_up_standby();
  }
}

void Readiness::suspend(bool suspended) {
  if (std::exchange(suspended_, suspended) == suspended) {
    return;
  }
  for (auto& [id, candidate] : candidates_) {
    candidate.accepts = {};
    candidate.answers = {};
    if (candidate.standing == Standing::unresponsive) {
      candidate.standing = Standing::probing;
    }
    examine(candidate);
  }
  timer_.stop();
}

void Readiness::examine(Candidate& candidate) {
  const auto& addresses = candidate.endpoint.addresses;
  const auto& probe = candidate.endpoint.probe;
  candidate.prober.reset();
  if (candidate.standing != Standing::probing &&
      std::ranges::count(addresses, candidate.address) > 0) {
    return;
  }
  candidate.standing = Standing::probing;
  candidate.accepts = {};
  candidate.answers = {};
  const auto pass = [&candidate](SocketAddress address) {
    candidate.address = address;
    candidate.standing = Standing::standby;
  };
  if (addresses.empty()) {
    return;
  }
  if (!probe) {
    pass(addresses.front());
    return;
  }
  if (suspended_) {
    return;
  }
  candidate.prober = start_prober_(addresses, *probe, [this, pass](SocketAddress address) {
    pass(address);
    on_change_();
  });
}

size_t Readiness::standing_by() const {
  return static_cast<size_t>(std::ranges::count(candidates_ | std::views::values, Standing::standby,
                                                &Candidate::standing));
}

void Readiness::call_up_standby() {
  for (auto& [id, candidate] : candidates_) {
    if (candidate.standing == Standing::standby) {
      candidate.standing = Standing::serving;
    }
  }
}

void Readiness::recheck(const std::string& id, Duration timeout) {
  const auto known = candidates_.find(id);
  if (suspended_ || known == candidates_.end() || known->second.standing != Standing::serving) {
    return;
  }
  Candidate& candidate = known->second;
  if (std::optional<Probe> probe = candidate.endpoint.probe) {
    probe->command.reset();
    start(candidate, candidate.accepts, {.kind = Probe::Kind::connect},
          std::min(timeout, longest_refusal));
    start(candidate, candidate.answers, std::move(*probe), timeout);
  }
}

void Readiness::start(Candidate& candidate, Recheck& recheck, Probe probe, Duration timeout) {
  if (recheck.prober) {
    return;
  }
  const auto on_pass = [this, &candidate, &recheck](SocketAddress /*address*/) {
    if (&recheck == &candidate.answers) {
      candidate.standing = Standing::serving;
      candidate.accepts = {};
      on_change_();
    }
    timer_.start_soon();
    recheck = {};  // This destroys the lambda, so it comes last.
  };
  recheck = {.prober = start_prober_({candidate.address}, std::move(probe), on_pass),
             .deadline = after(clock_.now(), timeout)};
  timer_.start_soon();
}

void Readiness::give_up_on_the_silent() {
  Instant next = end_of_time;
  for (auto& [id, candidate] : candidates_) {
    const Instant deadline = std::min(candidate.accepts.deadline, candidate.answers.deadline);
    if (deadline > clock_.now()) {
      next = std::min(next, deadline);
    } else if (std::exchange(candidate.standing, Standing::unresponsive) == Standing::serving) {
      on_change_();
    }
  }
  timer_.start_at(next);
}

std::map<std::string, SocketAddress> Readiness::passed() const {
  std::map<std::string, SocketAddress> endpoints;
  for (const auto& [id, candidate] : candidates_) {
    if (candidate.standing != Standing::probing) {
      endpoints[id] = candidate.address;
    }
  }
  return endpoints;
}

void Readiness::vouch_for(const std::map<std::string, SocketAddress>& endpoints) {
  for (auto& [id, candidate] : candidates_) {
    const auto known = endpoints.find(id);
    if (known != endpoints.end() &&
        std::ranges::count(candidate.endpoint.addresses, known->second) > 0) {
      candidate.prober.reset();
      candidate.address = known->second;
      candidate.standing = Standing::serving;
    }
  }
}

std::vector<ReadyBackend> Readiness::ready() const {
  std::vector<ReadyBackend> backends;
  for (const auto& [id, candidate] : candidates_) {
    if (candidate.standing == Standing::serving) {
      backends.push_back({.id = id,
                          .replica = candidate.endpoint.replica_key(),
                          .address = candidate.address,
                          .protocol = candidate.endpoint.protocol});
    }
  }
  return backends;
}

bool Readiness::unresponsive(const std::string& id) const {
  const auto known = candidates_.find(id);
  return known != candidates_.end() && known->second.standing == Standing::unresponsive;
}

std::string Readiness::obstacle() const {
  for (const auto& [id, candidate] : candidates_) {
    if (candidate.standing == Standing::probing && candidate.prober) {
      return candidate.prober->last_result();
    }
    if (candidate.standing == Standing::unresponsive) {
      return "its backend has stopped answering, and is replaced once it is not busy: " +
             candidate.answers.prober->last_result();
    }
  }
  return {};
}

}  // namespace rouse::activator
