#pragma once

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "activator/gate/sample.h"
#include "activator/gate/usage.h"
#include "base/non_copyable.h"

namespace rouse::activator {

// What one gate notes of its requests for people: which are open, how many there have been, and who
// comes back. Nothing is decided by it. It has no timer, so a sample is passed on only with the
// next request or at flush().
class Traffic : NonCopyable {
 public:
  // A request's place among the open ones.
  struct Link {
    Link* earlier = nullptr;  // Null unless it is one of them.
    Link* later = nullptr;
  };

  explicit Traffic(std::function<void(const Sample&)> on_sample)
      : on_sample_(std::move(on_sample)) {}

  void begin(Link& link, Instant now) {
    advance(now);
    ++open_;
    ++sample_.requests;
    link = {.earlier = ring_.earlier, .later = &ring_};
    link.earlier->later = ring_.earlier = &link;
  }
  void end(Link& link, Instant now) {
    advance(now);
    --open_;
    link.earlier->later = link.later;
    link.later->earlier = link.earlier;
    link.earlier = nullptr;
  }
  void note_mishap(Mishap mishap, Instant now);
  // Only the first few requests after a lull are remembered, so under load this is one comparison.
  void note_visit(const Visit& visit) {
    left_of_burst_ = visit.time - std::exchange(last_visit_, visit.time) >= Visitor::lull
                         ? visits_of_a_burst
                         : left_of_burst_;
    if (left_of_burst_ > 0) {
      remember(visit);
    }
  }
  void flush(Instant now);

  // Null if none is open.
  [[nodiscard]] const Link* oldest() const { return open_ > 0 ? ring_.later : nullptr; }
  [[nodiscard]] const std::vector<Visitor>& visitors() const { return visitors_; }

 private:
  static constexpr unsigned visits_of_a_burst = 4;

  void advance(Instant now) {
    if (now >= sample_.start + Sample::shortest) {
      begin_sample(now);
    }
    if (now > time_) {
      area_ += open_ * (now - std::exchange(time_, now));
    }
  }
  void begin_sample(Instant now);
  void pass_on();
  void remember(const Visit& visit);

  Link ring_{.earlier = &ring_, .later = &ring_};
  unsigned open_ = 0;
  unsigned left_of_burst_ = visits_of_a_burst;
  Instant time_;  // Up to which `area_` is accounted for.
  Duration area_{};
  Instant last_visit_;
  Sample sample_;
  std::vector<Visitor> visitors_;
  std::function<void(const Sample&)> on_sample_;
};

}  // namespace rouse::activator
