#include "activator/simulation/work_check.h"

#include <utility>

namespace rouse::activator::simulation {

void WorkCheck::read(std::vector<Subject> subjects, OnReadings on_readings) {
  using enum Reading::Verdict;
  const Instant sampled = world_.now() - world_.dice.up_to(fleet_.workload().check_lag);
  for (const Subject& subject : subjects) {
    Reading& reading = readings_[subject.replica.key] = {.verdict = failed, .sampled = sampled};
    const auto pod = fleet_.find(subject.replica.key);
    world_.require(!pod || !pod->paused || !pod->live(), "a busy check reaches {}, which is paused",
                   subject.replica.key);
    if (pod && pod->live() && world_.now() >= pod->unreadable_until) {
      reading.verdict = pod->works_at(sampled) ? busy : idle;
    }
  }
  on_readings_ = std::move(on_readings);
  answer_.start(world_.dice.mostly_up_to(5ms, 200ms));
}

void WorkCheck::answer() {
  using enum Reading::Verdict;
  for (const auto& [key, reading] : readings_) {
    const Event event = reading.verdict == busy ? Event("reading is busy") : Event("reading fails");
    world_.note(reading.verdict == idle ? Event("reading is idle") : event, "{} on {}", key,
                control_.name());
    const auto pod = only_shown_() ? nullptr : fleet_.find(key);
    if (pod && reading.verdict == idle) {
      pod->read_as_busy_by.erase(control_.name());
    } else if (pod) {
      pod->read_as_busy_by.insert(control_.name());
    }
  }
  std::exchange(on_readings_, nullptr)(std::exchange(readings_, {}));
}

}  // namespace rouse::activator::simulation
