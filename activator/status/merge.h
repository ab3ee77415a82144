#pragma once

#include <span>
#include <string>
#include <vector>

#include "activator/status/status.h"

namespace rouse::activator {

// Makes this peer's status that of all peers. Requests and totals add up, and what is decided is as
// the leader has it. The state stays this peer's own, unless another knows of a wake that it does
// not. `others` need only have what sight_format.cpp sends.
void merge_statuses(Status& own, std::span<const Status* const> others);

// Names the peers that were not heard. Their requests may put off whatever is forecast.
void leave_out(Status& status, const std::vector<std::string>& unheard);

}  // namespace rouse::activator
