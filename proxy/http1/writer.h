#pragma once

#include <cstdint>
#include <string_view>

#include "base/net/channel.h"
#include "proxy/http/head.h"

namespace rouse::proxy::http1 {

// Writes heads, data and ends to a channel as HTTP/1.1.
class Writer {
 public:
  explicit Writer(Channel& channel) : channel_(channel) {}

  // `fallback_host` serves if the client named none.
  void write_request(const Head& head, std::string_view fallback_host, bool keep_alive);
  void write_response(const Head& head, Version client, bool keep_alive, bool answers_head);
  void write_data(std::string_view data);
  void write_end(const Fields& trailers);
  [[nodiscard]] Socket* splice_sink() const { return chunked_ ? nullptr : channel_.plain(); }

  // Whether only closing the connection can end this response's body.
  static bool ends_by_closing(const Head& response, Version client) {
    return response.has_body && !response.length && client == Version::http10;
  }

 private:
  void write_fields(const Fields& fields);
  void finish_head(const Head& head, bool may_chunk);

  Channel& channel_;
  bool chunked_ = false;
};

}  // namespace rouse::proxy::http1
