#pragma once

#include "conformance/support/backend/activity.h"
#include "conformance/support/backend/record.h"
#include "conformance/support/harness/connection.h"

namespace rouse::conformance {

// Answers requests until the client closes. Until `ready_at` every answer is 503, and then:
//
//   /echo                   the request's body
//   /head                   the request's head, byte for byte
//   /sleep?ms=N             "hello", N milliseconds late
//   /stream?count=N&ms=M    N chunks, "0\n", "1\n" and so on, with M milliseconds after each
//   /bytes?count=N          pattern(N)
//   /status?code=N          that status
//   /crash                  no answer: the process exits with status 70
//   /linger?key=N           a head with X-Hostname, and "hello" once the file JOURNAL.N exists
//   /job?ms=N&millicores=M  starts a job that burns so much CPU; without `ms` it never ends
//   /rest                   ends every job
//   /busy                   "busy" while it has a job, else "idle"
//   /metrics                the gauge jobs_running, in Prometheus' text format
//   anything else           "hello"
//
// Only a path's last segment counts. A response has X-Pid, and the request's X-Id if there was one.
void serve(Connection& client, const Recorder& recorder, Activity& activity, Instant ready_at);

}  // namespace rouse::conformance
