#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "activator/drain/drain.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

// Polls a workload's gates and peers again and again, for a stage of a doze that waits for them.
class DozePeers : NonCopyable {
 public:
  static constexpr Duration interval = 20ms;

  // `on_news` must only schedule work.
  DozePeers(const Clock& clock, Cordons& cordons, Drain& drain, std::function<void()> on_news)
      : clock_(clock), cordons_(cordons), drain_(drain), on_news_(std::move(on_news)) {}

  // The latest answer since reset(), if there is one. It asks for the next if that is due.
  const std::optional<Usage>& poll() {
    if (!round_) {
      round_ = std::make_unique<Round>();
    }
    Round& round = *round_;
    if (clock_.now() >= round.next_poll) {
      round.next_poll = end_of_time;
      cordons_.poll_usage(round.lifeline.guard([this, &round](const Usage& usage) {
        round.answer = usage;
        round.next_poll = clock_.now() + interval;
        drain_.absorb(usage);
        on_news_();
      }));
    }
    return round.answer;
  }
  void reset() { round_.reset(); }

 private:
  struct Round {
    Instant next_poll;
    std::optional<Usage> answer;
    Lifeline lifeline;
  };

  const Clock& clock_;
  Cordons& cordons_;
  Drain& drain_;
  std::function<void()> on_news_;
  std::unique_ptr<Round> round_;
};

}  // namespace rouse::activator
