#pragma once

#include <fmt/core.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/simulation/dice.h"
#include "activator/simulation/events.h"
#include "base/event/loop.h"

namespace rouse::activator::simulation {

class Thread;

// All that has been noted in a play, but for asides.
using History = std::vector<std::pair<Instant, size_t>>;

// The one clock, which jumps to whatever is due next, and the record of what has happened. Of the
// threads and outside events that are due together, the dice choose which comes first.
class World : NonCopyable {
 public:
  World(uint64_t seed, Tally& tally, bool traced) : dice(seed), tally_(tally), traced_(traced) {}

  [[nodiscard]] Instant now() const { return now_; }
  // The latest moment at which no thread had anything to do. rouse has acted on all before it.
  [[nodiscard]] Instant caught_up_at() const { return caught_up_at_; }
  // For what happens outside rouse.
  void later(Duration wait, std::function<void()> event) {
    agenda_.emplace(now_ + wait, std::move(event));
  }
  // Runs in a gap between steps, along with all that it gives the threads to do. That takes no time
  // and no dice, so the rest goes as it would have, unless rouse itself acts differently.
  void aside(Duration wait, std::function<void()> event) {
    asides_.emplace(now_ + wait, std::move(event));
  }
  // Tells whether it has come to rest: no mail, no timer and no outside event is left.
  bool run_for(Duration span);

  template <typename... Args>
  void note(Event event, fmt::format_string<Args...> format, const Args&... args) {
    write(event.text, format, fmt::make_format_args(args...));
    record(event);
  }
  template <typename... Args>
  void remark(fmt::format_string<Args...> format, const Args&... args) {
    write("-", format, fmt::make_format_args(args...));
  }
  // The first that does not hold ends the scenario.
  template <typename... Args>
  void require(bool holds, fmt::format_string<Args...> fault, const Args&... args) {
    if (!holds && violation_.empty()) {
      const std::string text = fmt::vformat(fault, fmt::make_format_args(args...));
      write("VIOLATION", "{}", fmt::make_format_args(text));
      violation_ = text;
    }
  }
  [[nodiscard]] const std::string& violation() const { return violation_; }
  [[nodiscard]] const std::string& trace() const { return trace_; }

  [[nodiscard]] const History& history() const { return history_; }

  Dice dice;
  // Before each step, and after the last one before the clock jumps.
  std::function<void()> observe = [] {};
  std::optional<History> expected;  // What must happen, if this play repeats one without asides.
  bool threads_stall = false;

 private:
  friend class Thread;

  static constexpr Instant beginning{24h};

  void step(Thread* thread);
  void jump_to(Instant time);
  void record(Event event);
  void write(std::string_view what, fmt::string_view format, fmt::format_args args);

  Tally& tally_;
  bool traced_;
  Instant now_ = beginning;
  Instant caught_up_at_ = beginning;
  std::multimap<Instant, std::function<void()>> agenda_;
  std::multimap<Instant, std::function<void()>> asides_;
  bool in_aside_ = false;
  History history_;
  std::vector<Thread*> threads_;
  size_t steps_ = 0;
  size_t looks_at_the_clock_ = 0;  // In this step.
  std::string trace_;
  std::string violation_;
};

// A loop of rouse's. It takes one letter, or the timers that are due, at each step of the world.
class Thread final : public Executor {
 public:
  Thread(World& world, std::string name);
  ~Thread() override;

  [[nodiscard]] Instant now() const override;
  void post(std::function<void()> task) override { mailbox_.push_back(std::move(task)); }
  [[nodiscard]] const std::string& name() const { return name_; }
  // What is posted there is read along with the next letter. It takes no step and no dice, so the
  // rest goes the same however much of it there is.
  Executor& margin() { return margin_; }

 private:
  friend class World;

  struct Margin final : Executor {
    explicit Margin(const World& its_world) : world(its_world) {}
    [[nodiscard]] Instant now() const override { return world.now(); }
    void post(std::function<void()> task) override { tasks.push_back(std::move(task)); }

    const World& world;
    std::vector<std::function<void()>> tasks;
  };

  [[nodiscard]] Instant due() const;
  void step();
  void read_letter();

  World& world_;
  std::string name_;
  std::deque<std::function<void()>> mailbox_;
  Margin margin_{world_};
  Instant stalled_until_;
};

}  // namespace rouse::activator::simulation
