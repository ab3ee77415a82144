#pragma once

#include <string>
#include <string_view>

#include "activator/status/status.h"

// The parts that the sentences on a service share. Each is empty if it does not apply.
namespace rouse::activator {

std::string clause(std::string_view separator, std::string_view text);
// "1 request", "2 requests".
std::string count_of_requests(size_t count);

const BackendStatus* busy_backend(const Status& status);

// "GET /events from 10.0.3.7, open for 2 h".
std::string oldest_request_clause(const Usage& usage, Instant now);

// What keeps it up whatever the time and its use: "scale.min keeps 1 up".
std::string lasting_reason_to_stay_up(const Status& status);
// A pin of `never` is kept as a distant date.
bool is_pinned_for_good(const Status& status);

// A monitor that calls again before `due` is a usual reason for never sleeping.
std::string pollers_clause(const Status& status, Instant due);

// These begin with "; ".
std::string crashes_clause(const Status& status);
std::string mishaps_clause(const Status& status);
std::string unheard_clause(const Status& status);

// Its latest wakes that have failed, in a row.
size_t failed_wakes_of(const Status& status);

}  // namespace rouse::activator
