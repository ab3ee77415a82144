#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/http/head.h"
#include "proxy/tls/client_hello.h"

namespace rouse::proxy {

// Tells, while rouse stops, whether a stream that may never end is only waiting for news, and so
// can be closed without cutting work.
class IdleStream {
 public:
  // The answer to a POST may have the same type, but is silent while its backend computes.
  void on_response(const Head& request, const Head& response) {
    const bool endless =
        request.version == Version::tcp ||
        (!response.length && request.method == "GET" &&
         response.fields.find("Content-Type").value_or("").starts_with("text/event-stream"));
    note(endless ? silent_looks_ : ends_by_itself);
  }
  // In TLS the last bytes say nothing: a server sends its session tickets after the first request.
  void on_start_of_tunnel(std::string_view from_client) {
    if (from_client.starts_with(tls_handshake_record)) {
      note(ends_by_itself);
    }
  }
  // A client that has spoken last may be waiting for an answer, as for that to a query.
  void on_client_data() { note(awaits_answer); }
  void on_backend_data() { note(0); }

  // For each look, four times a second.
  bool look() {
    if (silent_looks_ < looks_until_idle) {
      ++silent_looks_;
    }
    return silent_looks_ == looks_until_idle;
  }

 private:
  static constexpr uint8_t looks_until_idle = 9;
  // In place of a count, since an Exchange has only one byte to spare.
  static constexpr uint8_t awaits_answer = 254;
  static constexpr uint8_t ends_by_itself = 255;

  void note(uint8_t looks) {
    if (silent_looks_ != ends_by_itself) {
      silent_looks_ = looks;
    }
  }

  uint8_t silent_looks_ = 0;
};

}  // namespace rouse::proxy
