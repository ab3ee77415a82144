#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "activator/driver.h"
#include "activator/replicas.h"
#include "base/event/clock.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

class Service;

// Everyone who sends requests to one workload: its services here, and those of other replicas.
class Senders : NonCopyable {
 public:
  // A withdrawal that is not renewed lapses after this, by when its shrink can no longer happen.
  static constexpr Duration withdrawal_life = 15s;

  // `replicas` may be null. `on_change` must only take note.
  Senders(Clock& clock, std::string workload, Replicas* replicas, std::function<void()> on_change);

  void add(Service& service);
  void remove(Service& service);
  // A request may have ended then on any copy, by a service or a replica that is no longer there.
  void note_untraced_end(Instant time) { untraced_end_ = std::max(untraced_end_, {time}); }
  void sort();
  // The first is the one whose settings and driver count.
  [[nodiscard]] const std::vector<Service*>& services() const { return services_; }
  [[nodiscard]] Driver& driver() const;
  [[nodiscard]] const Report& report() const { return driver().report(); }
  [[nodiscard]] bool resizing() const;
  template <typename Predicate>
  [[nodiscard]] bool any(Predicate predicate) const {
    return std::ranges::any_of(services_, predicate);
  }

  // What keeps it up beside `min`, as a name: "its schedule". Empty if nothing does.
  [[nodiscard]] std::string keeper() const;
  [[nodiscard]] std::optional<Instant> scheduled_until() const;

  [[nodiscard]] Load load() const;
  void take_load(const std::string& replica, const Load& load);

  [[nodiscard]] const Withdrawal& withdrawal() const { return in_force_; }
  // Each tells every rotation, and the next survey confirms it.
  void withdraw(const Withdrawal& withdrawal);
  // At another replica's word, which only that one can take back: around a change of the Lease, the
  // former holder's messages may come after the next one's.
  void impose(const std::string& replica, const Withdrawal& withdrawal);
  [[nodiscard]] bool imposed() const { return !impositions_.empty(); }
  void follow_copies();

  // Changes whenever an answer to an earlier survey would no longer prove anything.
  [[nodiscard]] uint64_t epoch() const { return epoch_; }
  // Each calls back even if this is gone by then.
  void survey(std::function<void(const Usage&)> callback);
  void survey_here(std::function<void(const Usage&)> callback) const;

 private:
  struct DatedLoad {
    Instant time;
    Load load;
  };

  struct Imposition {
    std::set<std::string> all_but;
    Instant lapses;
  };

  void forget_the_gone();
  void enforce_impositions(const std::set<std::string>& gone);
  void enforce(const Withdrawal& withdrawal);
  void tell_services();
  void remind_replicas();

  Clock& clock_;
  std::string workload_;
  Replicas* replicas_;
  std::function<void()> on_change_;
  std::vector<Service*> services_;
  // Both by replica.
  std::map<std::string, DatedLoad> loads_;
  std::map<std::string, Imposition> impositions_;

  // The copies that are there, or may still be stopping. Surveys that outlive this share it.
  std::shared_ptr<std::set<std::string>> seen_ = std::make_shared<std::set<std::string>>();

  std::optional<Instant> untraced_end_;
  Withdrawal own_;
  Withdrawal in_force_;
  Instant released_at_;
  uint64_t epoch_ = 0;
  Timer reminder_;
  Timer lapse_;
  Timer amnesty_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
