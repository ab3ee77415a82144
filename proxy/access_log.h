#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "base/line_writer.h"
#include "config/model.h"
#include "proxy/head.h"
#include "proxy/reason.h"

namespace rouse::proxy {

// All that is known of a request at its end.
struct Outcome {
  const Head& request;
  std::string_view path;  // As it arrived, and without the query, which may hold a secret.
  std::string_view client;
  std::string_view service;
  std::optional<SocketAddress> backend;
  unsigned status;
  Reason reason;
  Duration duration;
  Duration held;
  uint64_t bytes_in;
  uint64_t bytes_out;
};

// One line a request, from any thread.
class AccessLog : Pinned {
 public:
  // Throws std::system_error if the file cannot be opened.
  explicit AccessLog(const config::Logging& settings);

  [[nodiscard]] bool enabled() const { return writer_.has_value(); }
  void write(const Outcome& outcome);

 private:
  LogFormat format_;
  std::optional<LineWriter> writer_;
  std::atomic<Instant> next_warning_;
};

}  // namespace rouse::proxy
