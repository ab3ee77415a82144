#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "activator/members/member.h"

namespace rouse::activator {

using PollUsage = std::function<void(std::function<void(const Usage&)>)>;

// The services that send requests to one workload.
class Members : NonCopyable {
 public:
  void add(Member& member) { members_.push_back(&member); }
  void remove(Member& member) { std::erase(members_, &member); }
  [[nodiscard]] const std::vector<Member*>& all() const { return members_; }
  void sync() const;

  // `predicate` takes a MemberState.
  [[nodiscard]] const MemberState* find(auto predicate) const {
    const auto found = std::ranges::find_if(members_, [&predicate](const Member* member) {
      return static_cast<bool>(std::invoke(predicate, member->state()));
    });
    return found == members_.end() ? nullptr : &(*found)->state();
  }
  [[nodiscard]] bool any(auto predicate) const { return find(predicate) != nullptr; }
  [[nodiscard]] bool has_ready(const std::string& replica) const;
  [[nodiscard]] Instant needed_since() const;
  [[nodiscard]] std::string dozing_dependant() const;  // Empty if there is none.
  [[nodiscard]] bool has_dependant_up() const {
    return needed_since() != end_of_time || !dozing_dependant().empty();
  }

  // With what peers have lately shared of theirs.
  [[nodiscard]] Load load(Instant now) const;
  void take_load(const std::string& peer, const Load& load, Instant now);

  // A service that now leads elsewhere counts until its requests to this workload have ended.
  void add_leaver(std::weak_ptr<const PollUsage> poll);

  // Adds the usage of all to `own`. Calls back even if this is gone by then.
  void poll_usage(const Usage& own, const std::vector<Replica>& replicas,
                  std::function<void(const Usage&)> callback) const;

 private:
  struct DatedLoad {
    Instant time;
    Load load;
  };

  struct Leaver {
    std::weak_ptr<const PollUsage> poll;  // Reset once it has no request left.
  };

  std::vector<Member*> members_;
  std::vector<std::shared_ptr<Leaver>> leavers_;
  std::map<std::string, DatedLoad> peer_loads_;
};

}  // namespace rouse::activator
