#include <string>

#include "activator/peers/wire.h"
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

}  // namespace

void peers(std::string_view input) {
  check_relay(input, activator::wire::read_question);
  check_relay(input, activator::wire::read_answer);
}

}  // namespace rouse::fuzz
