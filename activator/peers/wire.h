#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/members/peer_group.h"

// What peers say to each other, as JSON. Times travel as ages, since clocks differ, and a reader
// passes over what it does not know, since versions differ during an upgrade. For the same reason
// no key is ever renamed: one that is missing would read as idle.
namespace rouse::activator::wire {

inline constexpr std::string_view exchange_path = "/v1/peers/exchange";
inline constexpr size_t longest_message = size_t{16} << 20;

struct UsagePoll {
  std::string workload;
  Cordon cordon;
};

struct SleepOrder {
  std::string workload;
  bool force = false;
};

struct Question {
  std::string from;
  unsigned serial = 0;  // Rises with each one, so that one which was given up on cannot land late.
  std::map<std::string, Share> shares;  // By workload.
  std::vector<UsagePoll> usage_polls;
  std::optional<SleepOrder> sleep;
  bool looks = false;  // It has come from write_look(), and has nothing else.
};

struct Answer {
  std::string from;
  std::vector<Usage> usages;  // One for each usage poll.
  // For an order to sleep.
  bool leading = false;
  std::optional<std::string> refusal;
  bool needs_force = false;  // The same order with force would not be refused.
};

std::string write(const Question& question, Instant now);
std::string write(const Answer& answer, Instant now);
std::optional<Question> read_question(std::string_view text, Instant now);
std::optional<Answer> read_answer(std::string_view text, Instant now);

}  // namespace rouse::activator::wire
