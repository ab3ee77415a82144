#include "activator/simulation/world.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

namespace rouse::activator::simulation {
namespace {

// Each is far beyond what any scenario needs, and ends one that spins.
constexpr size_t most_steps = 2'000'000;
constexpr size_t most_looks_in_a_step = 1'000'000;

}  // namespace

bool World::run_for(Duration span) {
  const Instant end = now_ + span;
  std::vector<Thread*> due;  // Null stands for the agenda.
  while (violation_.empty()) {
    Instant next = agenda_.empty() ? end_of_time : agenda_.begin()->first;
    due.assign(next <= now_ ? 1 : 0, nullptr);
    for (Thread* thread : threads_) {  // NOLINT(misc-const-correctness): step() changes it
      const Instant time = thread->due();
      next = std::min(next, time);
      if (time <= now_) {
        due.push_back(thread);
      }
    }
    if (!due.empty()) {
      step(dice.among(due));
    } else if (next == end_of_time) {
      return true;
    } else if (next > end) {
      jump_to(std::max(now_, end));
      return false;
    } else {
      jump_to(next);
    }
  }
  return false;
}

void World::jump_to(Instant time) {
  observe();
  const bool idle = std::ranges::all_of(
      threads_, [this](const Thread* thread) { return thread->stalled_until_ <= now_; });
  const auto due = [this](const Thread* thread) { return thread->due() <= now_; };
  in_aside_ = true;
  while (idle && !asides_.empty() && asides_.begin()->first < time) {
    now_ = std::max(now_, asides_.begin()->first);
    looks_at_the_clock_ = 0;
    asides_.extract(asides_.begin()).mapped()();
    for (auto next = std::ranges::find_if(threads_, due); next != threads_.end();
         next = std::ranges::find_if(threads_, due)) {
      (*next)->mailbox_.empty() ? (*next)->run_due_timers() : (*next)->read_letter();
    }
  }
  in_aside_ = false;
  now_ = time;
  caught_up_at_ = idle ? time : caught_up_at_;
}

void World::record(Event event) {
  ++tally_.at(event.index);
  if (in_aside_) {
    return;
  }
  history_.emplace_back(now_, event.index);
  if (expected && (history_.size() > expected->size() ||
                   history_.back() != expected->at(history_.size() - 1))) {
    const auto [time, index] = expected->at(std::min(history_.size(), expected->size()) - 1);
    remark("without asides, \"{}\" at {} us", event_names.at(index), (time - beginning) / 1us);
    require(false, "reading the status changes what happens");
  }
}

void World::step(Thread* thread) {
  now_ += 1us;
  looks_at_the_clock_ = 0;
  require(++steps_ < most_steps, "rouse spins");
  observe();
  if (thread == nullptr) {
    agenda_.extract(agenda_.begin()).mapped()();
  } else if (threads_stall && dice.one_in(40)) {
    const Duration pause = dice.mostly_up_to(10ms, 200ms);
    thread->stalled_until_ = now_ + pause;
    note("thread stalls", "{}, for {} ms", thread->name(), pause / 1ms);
  } else {
    thread->step();
  }
}

void World::write(std::string_view what, fmt::string_view format, fmt::format_args args) {
  if (traced_ && violation_.empty()) {
    const Duration time = now_ - beginning;
    fmt::memory_buffer line;
    fmt::format_to(fmt::appender(line), "{:4}.{:06}  {:34}  ", time / 1s, time % 1s / 1us, what);
    fmt::vformat_to(fmt::appender(line), format, args);
    trace_.append(line.data(), line.size()).push_back('\n');
  }
}

Thread::Thread(World& world, std::string name) : world_(world), name_(std::move(name)) {
  world_.threads_.push_back(this);
}

Thread::~Thread() { std::erase(world_.threads_, this); }

Instant Thread::now() const {
  // Timers that start each other never give the step back.
  if (++world_.looks_at_the_clock_ > most_looks_in_a_step) {
    std::abort();
  }
  return world_.now();
}

Instant Thread::due() const {
  return std::max(stalled_until_, mailbox_.empty() ? next_timer() : Instant{});
}

void Thread::step() {
  if (mailbox_.empty() || (next_timer() <= world_.now() && world_.dice.one_in(2))) {
    run_due_timers();
  } else {
    read_letter();
  }
}

void Thread::read_letter() {
  for (const auto& note : std::exchange(margin_.tasks, {})) {
    note();
  }
  const std::function<void()> task = std::move(mailbox_.front());
  mailbox_.pop_front();
  task();
}

}  // namespace rouse::activator::simulation
