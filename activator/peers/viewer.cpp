#include "activator/peers/viewer.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "activator/status/merge.h"
#include "activator/status/sight_format.h"
#include "activator/workload/environment.h"
#include "base/net/host_name.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// Each peer runs processes of its own.
bool is_shared_by_peers(const Status& status) {
  const config::Driver& driver = status.settings->driver;
  return !status.exiting && !std::holds_alternative<config::Process>(driver) &&
         !std::holds_alternative<config::Commands>(driver);
}

void merge_sights(Sight& own, const std::map<std::string, Sight>& others,
                  const std::vector<std::string>& unheard, const std::string& history_of) {
  for (const auto part : {&Sight::services, &Sight::environments}) {
    for (auto& [name, status] : own.*part) {
      if (!is_shared_by_peers(status)) {
        continue;
      }
      std::vector<const Status*> theirs;
      for (const auto& [identity, other] : others) {
        if (const auto found = (other.*part).find(name); found != (other.*part).end()) {
          theirs.push_back(&found->second);
        }
        if (part == &Sight::services && name == history_of) {
          own.history.merge(other.history, status.time);
        }
      }
      merge_statuses(status, theirs);
      leave_out(status, unheard);
    }
  }
}

// What no peer that was heard has done, one that has gone may have.
void allow_for_other_peers(std::vector<TimelineEntry>& timeline) {
  for (TimelineEntry& entry : timeline) {
    if (entry.kind == TimelineEntry::Kind::start ||
        (entry.kind == TimelineEntry::Kind::sleep && entry.text.empty())) {
      entry.text = "by someone else, or by a replica of rouse that is no longer heard";
    }
  }
}

// One that has yet to find a service's workload does not say in its status that it does not lead.
void mark_as_followers(Sight& sight) {
  for (auto& [name, status] : sight.services) {
    status.leader = status.leader.value_or("");
  }
}

}  // namespace

Viewer::Viewer(Executor& control, const Registry& registry, const Workloads& workloads)
    : control_(control),
      registry_(registry),
      workloads_(workloads),
      started_(timestamp(std::chrono::system_clock::now())),
      failures_([&registry](const std::string& name) { return registry.entry(name) != nullptr; }) {}

void Viewer::look(const Look& look, OnSight on_sight) {
  const auto round = rounds_.insert(
      rounds_.end(), {.on_sight = std::move(on_sight),
                      .history_of = look.with_history ? look.services.at(0) : std::string()});
  if (network_ != nullptr) {
    ask_others(look, round);
  }
  look_here(look, [this, round](Sight sight) {
    round->own = std::move(sight);
    count_down(round);
  });
}

void Viewer::look_here(const Look& look, OnSight on_sight) {
  struct Gathering {
    Sight sight;
    size_t awaited = 1;
  };
  const auto gathering = std::make_shared<Gathering>();
  const std::function<void()> count = lifeline_.guard(
      [this, gathering, done = std::move(on_sight),
       history_of = look.with_history && !look.services.empty() ? look.services.front() : ""] {
        if (--gathering->awaited > 0) {
          return;
        }
        // Last, since the inspection has had the gates pass on their latest samples.
        if (const Registration* service = registry_.entry(history_of)) {
          gathering->sight.history = service->gates().journal().history(control_.now());
        }
        gathering->sight.peers = {own_status()};
        done(std::move(gathering->sight));
      });
  const auto inspect = [&](auto* subject, auto part, const std::string& name) {
    if (subject != nullptr) {
      ++gathering->awaited;
      subject->inspect(look.audience, [gathering, count, part, name](Status status) {
        (gathering->sight.*part)[name] = std::move(status);
        count();
      });
    }
  };
  for (const std::string& name : look.services) {
    inspect(registry_.entry(name), &Sight::services, name);
  }
  for (const std::string& name : look.environments) {
    inspect(workloads_.find_environment(name), &Sight::environments, name);
  }
  control_.post(count);
}

void Viewer::ask_others(const Look& look, RoundPlace round) {
  const std::set<SocketAddress> members = network_->members();
  std::erase_if(silences_,
                [now = control_.now()](const auto& entry) { return entry.second.until <= now; });
  for (const SocketAddress& member : members) {
    if (const auto silence = silences_.find(member); silence != silences_.end()) {
      round->errors[member] = silence->second.error;
    } else if (!own_addresses_.contains(member)) {
      ++round->awaited;
      round->calls.push_back(network_->send(member, write_look(network_->identity(), look), timeout,
                                            [this, round, member](const PeerNetwork::Reply& reply) {
                                              take_reply(*round, member, reply);
                                              count_down(round);
                                            }));
    }
  }
}

void Viewer::take_reply(Round& round, const SocketAddress& member,
                        const PeerNetwork::Reply& reply) {
  std::optional<SightAnswer> answer;
  if (reply.body) {
    answer = read_sight(*reply.body, control_.now());
  }
  if (answer && answer->from == network_->identity()) {
    own_addresses_.insert(member);
  } else if (answer && answer->sight && !answer->sight->peers.empty()) {
    if (!answer->sight->peers.front().leading) {
      mark_as_followers(*answer->sight);
    }
    round.others[answer->from] = *std::move(answer->sight);
  } else {
    std::string& error = round.errors[member] = reply.error;
    if (error.empty()) {
      error = answer ? "it runs an older release of rouse" : "its answer is malformed";
    }
    silences_[member] = {.until = control_.now() + timeout, .error = error};
  }
}

void Viewer::count_down(RoundPlace round) {
  if (--round->awaited > 0) {
    return;
  }
  Round done = std::move(*round);
  rounds_.erase(round);
  Sight& sight = done.own;
  for (const auto& [identity, other] : done.others) {
    sight.peers.push_back(other.peers.front());
  }
  std::vector<std::string> unheard;
  for (const auto& [address, error] : done.errors) {
    unheard.push_back(address.text());
    sight.peers.push_back({.name = address.text(), .error = error});
  }
  if (sight.peers.size() > 1) {
    merge_sights(sight, done.others, unheard, done.history_of);
  }
  for (auto& [name, status] : sight.services) {
    if (network_ != nullptr && is_shared_by_peers(status)) {
      failures_.sync(status);
      if (name == done.history_of) {
        allow_for_other_peers(sight.history.timeline);
      }
    }
  }
  done.on_sight(std::move(sight));
}

void Viewer::answer(std::string_view body,
                    const std::function<void(std::optional<std::string>)>& reply) {
  std::optional<Look> look = read_look(body);
  if (!look || network_ == nullptr) {
    reply(std::nullopt);
    return;
  }
  if (!own_status().leading) {
    look->audience = Audience::machine;  // The leader's busy checks are enough.
  }
  look_here(*look, [this, reply](Sight sight) {
    reply(write_sight({.from = network_->identity(), .sight = std::move(sight)}, control_.now()));
  });
}

PeerStatus Viewer::own_status() const {
  return {.name = host_name(),
          .leading = workloads_.peers == nullptr || workloads_.peers->leading(),
          .started = started_,
          .refused_reload = refused_reload_()};
}

}  // namespace rouse::activator
