#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "base/log/line_writer.h"
#include "base/time/throttle.h"
#include "config/model/logging.h"
#include "proxy/http/reason.h"
#include "proxy/http/request.h"

namespace rouse::proxy {

// All that is known of a request at its end.
struct Outcome {
  const Request& request;
  Reason reason;
  Duration duration;
  Duration held;
  bool was_held;
  std::string_view model{};

  [[nodiscard]] unsigned status() const {
    return request.record.status != 0 ? request.record.status : facts_of(reason).status;
  }
};

// One line a request, from any thread.
class AccessLog : NonCopyable {
 public:
  // None if it is off. It waits for the disk, and throws std::system_error.
  static Descriptor open(const config::Logging& settings);

  // Each from one thread. It is off until it is given a file, and again once it is given none.
  void redirect(Descriptor file);
  void set_format(LogFormat format) { format_ = format; }

  [[nodiscard]] bool enabled() const { return enabled_; }
  void write(const Outcome& outcome, std::string_view service);

 private:
  std::atomic<LogFormat> format_ = LogFormat::text;
  std::optional<LineWriter> writer_;  // From before it is first enabled.
  std::atomic<bool> enabled_ = false;
  Throttle warnings_{10s};
};

}  // namespace rouse::proxy
