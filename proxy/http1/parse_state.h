#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/http/head.h"

namespace rouse::proxy::http1 {

enum class ParseEvent : uint8_t { need_more, head, end, invalid };

class BodySink {
 public:
  virtual void on_body(std::string_view data) = 0;

 protected:
  ~BodySink() = default;
};

struct ParseFault {
  unsigned status = 400;
  std::string_view cause;
};

// What a Parser shares with the reader of its requests or responses.
struct ParseState {
  ParseEvent reject(std::string_view cause, unsigned status = 400) {
    fault = {.status = status, .cause = cause};
    return ParseEvent::invalid;
  }
  [[nodiscard]] bool over_limit() const {
    return overhead > limit || head.fields.count() > max_fields;
  }
  ParseEvent reject_oversized() {
    return reject("the header fields are too large or too many", 431);
  }

  BodySink& sink;
  size_t limit;
  size_t overhead = 0;  // Bytes since the last event or data.
  Head head{};          // Once it has been taken, its fields collect the trailers.
  ParseFault fault{};
};

}  // namespace rouse::proxy::http1
