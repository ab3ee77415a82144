#include "activator/members/members.h"

#include <utility>

#include "activator/members/gather.h"

namespace rouse::activator {
namespace {

constexpr Duration peer_load_life = 2s;

Usage part_on(const std::vector<Replica>& replicas, const Usage& usage) {
  Usage part{.last_end = usage.last_end_unlisted, .last_end_unlisted = usage.last_end_unlisted};
  for (const Replica& replica : replicas) {
    if (const auto backend = usage.backends.find(replica.key); backend != usage.backends.end()) {
      part.in_flight += backend->second.in_flight;
      part.backends.insert(*backend);
    }
  }
  return part;
}

}  // namespace

void Members::sync() const { std::ranges::for_each(members_, &Member::sync); }

bool Members::has_ready(const std::string& replica) const {
  return any([&replica](const MemberState& member) { return member.has_ready(replica); });
}

Instant Members::needed_since() const {
  Instant earliest = end_of_time;
  for (const Member* member : members_) {
    earliest = std::min(earliest, member->state().needs.needed_since);
  }
  return earliest;
}

std::string Members::dozing_dependant() const {
  const MemberState* needed =
      find([](const MemberState& member) { return !member.needs.dozing_dependant.empty(); });
  return needed != nullptr ? needed->needs.dozing_dependant : "";
}

Load Members::load(Instant now) const {
  Load total;
  for (const Member* member : members_) {
    total.add(member->load());
  }
  for (const auto& [peer, shared] : peer_loads_) {
    if (now < shared.time + peer_load_life) {
      total.add(shared.load);
    }
  }
  return total;
}

void Members::take_load(const std::string& peer, const Load& load, Instant now) {
  std::erase_if(peer_loads_,
                [now](const auto& entry) { return now >= entry.second.time + peer_load_life; });
  peer_loads_[peer] = {.time = now, .load = load};
}

void Members::add_leaver(std::weak_ptr<const PollUsage> poll) {
  std::erase_if(leavers_, [](const auto& leaver) { return leaver->poll.expired(); });
  leavers_.push_back(std::make_shared<Leaver>(Leaver{std::move(poll)}));
}

void Members::poll_usage(const Usage& own, const std::vector<Replica>& replicas,
                         std::function<void(const Usage&)> callback) const {
  const auto take = gather(members_.size() + leavers_.size() + 1, std::move(callback));
  for (Member* member : members_) {
    member->poll_usage(take);
  }
  for (const auto& leaver : leavers_) {
    const auto poll = leaver->poll.lock();
    if (!poll) {
      take({});
      continue;
    }
    (*poll)([take, leaver, replicas](const Usage& usage) {
      const Usage left = part_on(replicas, usage);
      if (left.in_flight == 0) {
        leaver->poll.reset();
      }
      take(left);
    });
  }
  take(own);
}

}  // namespace rouse::activator
