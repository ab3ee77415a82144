#include "activator/state/keep_awake.h"

#include <algorithm>
#include <utility>

namespace rouse::activator {

void KeepAwake::take_stored_pin(std::optional<WallTime> until, WallTime wall_now, Instant now) {
  if (std::exchange(stored_pin_, until) != until) {
    own_pin_.reset();
    stored_pin_end_ =
        until > wall_now ? std::optional(after(now, *until - wall_now)) : std::nullopt;
  }
}

bool KeepAwake::update(const Members& members, unsigned min, std::optional<Instant> starting_until,
                       Instant now) {
  std::vector<Reason> reasons;
  if (min > 0) {
    reasons.push_back({.kind = Kind::min, .name = "scale.min"});
  }
  const auto is_needed = [](const MemberState& member) { return !member.needs.dependant.empty(); };
  if (const auto* needed = members.find(is_needed)) {
    reasons.push_back({.kind = Kind::needed, .name = needed->needs.dependant + ", which needs it"});
  }
  std::optional<Instant> scheduled_until;
  for (const Member* member : members.all()) {
    scheduled_until = std::max(scheduled_until, member->state().scheduled_until);
  }
  if (scheduled_until) {
    reasons.push_back({.kind = Kind::schedule, .name = "its schedule", .until = *scheduled_until});
  }
  if (const auto pin = pinned_until(); pin > now) {
    reasons.push_back({.kind = Kind::pin, .name = "its pin", .until = *pin});
  }
  if (starting_until) {
    reasons.push_back(
        {.kind = Kind::start, .name = "a start or rollout", .until = *starting_until});
  }
  return std::exchange(reasons_, reasons) != reasons;
}

const KeepAwake::Reason* KeepAwake::find(Kind kind) const {
  const auto reason = std::ranges::find(reasons_, kind, &Reason::kind);
  return reason == reasons_.end() ? nullptr : &*reason;
}

std::optional<Instant> KeepAwake::until() const {
  std::optional<Instant> latest;
  for (const Reason& reason : reasons_) {
    if (reason.kind != Kind::min && reason.kind != Kind::needed) {
      latest = std::max(latest, std::optional(reason.until));
    }
  }
  return latest;
}

}  // namespace rouse::activator
