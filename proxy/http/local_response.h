#pragma once

#include <string>
#include <string_view>

#include "proxy/http/stream.h"

namespace rouse::proxy {

// A response that rouse makes itself.
struct LocalResponse {
  unsigned status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string body;
  Fields fields;
};

// For one whose body of `length` bytes is sent apart from it.
Head head_of(LocalResponse response, size_t length, const Head& request);

// Each sends a whole response.
void respond(Stream& stream, const Head& head, std::string_view body);
void respond(Stream& stream, const Head& request, LocalResponse response);

}  // namespace rouse::proxy
