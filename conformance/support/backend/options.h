#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/time/time.h"

namespace rouse::conformance {

// Each is a flag with a value, `--listen-delay 500`, or else a variable, `LISTEN_DELAY=500`. Times
// are milliseconds, or `never`.
struct Options {
  uint16_t port = 8080;            // --port; 0 takes a free one. It is printed once bound.
  std::string bind = "127.0.0.1";  // --bind; a pod needs 0.0.0.0.
  std::string socket;              // --socket: the path of a Unix socket, in place of those two.
  Duration listen_delay{};         // --listen-delay: from the start until it listens.
  std::string listen_after;        // --listen-after: a file that must also exist by then.
  Duration warm_up{};              // --warm-up: from then on, how long every answer is 503.
  Duration exit_delay{};           // --exit-delay: it serves on for so long after SIGTERM.
  std::string journal;             // --journal: a file to append to, or `-` for standard output.
};

// Throws std::invalid_argument.
Options parse_options(std::span<char*> arguments);

}  // namespace rouse::conformance
