#include "proxy/filters/match_budget.h"

#include <algorithm>

#include "base/time/cpu_time.h"

namespace rouse::proxy {
namespace {

constexpr size_t most_match_steps = 2'000'000;
// Quicker ones are not charged, so that no amount of ordinary traffic uses the allowance up.
constexpr Duration least_slow_match = 500us;
constexpr Duration longest_run_of_slow_matches = 50ms;
constexpr int slow_match_repayment = 4;  // They get a quarter of the time.

}  // namespace

void SlowMatchAllowance::charge(Duration cpu_time, Instant now) {
  if (cpu_time >= least_slow_match) {
    repaid_at_ = std::max(repaid_at_, now) + cpu_time * slow_match_repayment;
  }
}

bool SlowMatchAllowance::is_used_up(Instant now) const {
  return repaid_at_ > now + longest_run_of_slow_matches * slow_match_repayment;
}

MatchBudget::~MatchBudget() {
  if (allowance_ != nullptr && cpu_time_at_start_) {
    allowance_->charge(cpu_time_of_this_thread() - *cpu_time_at_start_, now_);
  }
}

bool MatchBudget::allows_more() {
  if (exhausted()) {
    return false;
  }
  if (spent_ > most_match_steps) {
    state_ = State::out_of_steps;
  } else if (allowance_ != nullptr && allowance_->is_used_up(now_)) {
    state_ = State::out_of_time;
  } else if (allowance_ != nullptr && !cpu_time_at_start_) {
    cpu_time_at_start_ = cpu_time_of_this_thread();
  }
  return !exhausted();
}

LocalReply MatchBudget::refusal(unsigned status, std::string_view detail) const {
  if (state_ == State::out_of_time) {
    return {.reason = Reason::overloaded,
            .detail = "too many requests are slow to route",
            .retry_after = 1s};
  }
  return {.reason = Reason::bad_request, .status = status, .detail = detail};
}

}  // namespace rouse::proxy
