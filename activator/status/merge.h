#pragma once

#include <span>

#include "activator/status/status.h"

namespace rouse::activator {

// Makes this peer's status that of all peers. Requests and totals add up, and what is decided is as
// the leader has it. The state stays this peer's own, unless another knows of a wake that it does
// not. `others` need only have what sight_format.cpp sends.
void merge_statuses(Status& own, std::span<const Status* const> others);

}  // namespace rouse::activator
