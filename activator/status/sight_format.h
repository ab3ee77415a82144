#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "activator/status/sight.h"

// As JSON, for a peer or for the process that takes over at an upgrade. Either may be of another
// release, so keys are added and never renamed. Times travel as offsets from `now`.
namespace rouse::activator {

// It has the form of a wire::Question, which a release without looks answers with no effect.
std::string write_look(const std::string& from, Look look);
std::optional<Look> read_look(std::string_view text);

struct SightAnswer {
  std::string from;
  std::optional<Sight> sight;  // Unset in the answer of a release without looks.
};

std::string write_sight(SightAnswer answer, Instant now);
std::optional<SightAnswer> read_sight(std::string_view text, Instant now);

// Only for a process that reads the same clock.
std::string write_history(History history);
std::optional<History> read_history(std::string_view text, Instant now);

}  // namespace rouse::activator
