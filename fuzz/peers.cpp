#include <string>

#include "activator/peers/wire.h"
#include "activator/status/sight_format.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

void check_relay(std::string_view input, const auto& read) {
  constexpr Instant here{2000h};
  constexpr Instant there{5s};
  if (const auto message = read(input, here)) {
    const std::string sent = activator::wire::write(*message, here);
    const auto received = read(sent, there);
    require(received && activator::wire::write(*received, there) == sent,
            "a message arrives as it was sent, on any clock", sent);
  }
}

void check_sight(std::string_view input) {
  constexpr Instant now{2000h};
  activator::read_look(input);
  const auto answer = activator::read_sight(input, now);
  if (!answer || !answer->sight) {
    return;
  }
  activator::History history;
  history.merge(answer->sight->history, now);
  require(history.timeline.size() <= activator::History::most_entries, "a timeline is bounded",
          input);
  const std::string sent = activator::write_sight(*answer, now);
  require(activator::read_sight(sent, Instant{5s}).has_value(), "a sight can be passed on", sent);
}

}  // namespace

void peers(std::string_view input) {
  check_relay(input, activator::wire::read_question);
  check_relay(input, activator::wire::read_answer);
  check_sight(input);
}

}  // namespace rouse::fuzz
