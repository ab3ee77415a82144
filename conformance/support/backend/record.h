#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/time/time.h"

namespace rouse::conformance {

// Writes the journal, which any number of threads and processes may share. A line is
//
//   NANOSECONDS PID KIND [ID METHOD TARGET BODY_BYTES BODY_HASH]
//
// with the time from CLOCK_MONOTONIC. The kinds are:
//
//   start, listen
//   ready        the end of the warm-up: its first moment of good answers
//   request      read to its end, and dated at the arrival of its head; ID is its X-Id, or "-"
//   probe        the same, but from the user agent rouse-probe
//   unavailable  the same, but answered with 503 during the warm-up
//   cut          the same, but its body ended too soon
//   crowd        it has ID requests at once, which is more than one and more than ever before;
//                a request counts until its answer begins, and a probe does not count
//   rest         a job has ended
//   term, exit   SIGTERM came, and the process ended for that reason
class Recorder {
 public:
  // With an empty path it writes nothing.
  explicit Recorder(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  void record(std::string_view event, Instant time = std::chrono::steady_clock::now()) const;

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace rouse::conformance
