#pragma once

#include "proxy/http2/stream.h"

namespace rouse::proxy::http2 {

class ClientConnection;

// A request from an HTTP/2 client, and its response.
class ClientStream final : public Stream {
 public:
  ClientStream(ClientConnection& connection, int32_t id);

 private:
  void send_head(const Head& head) override;
  [[nodiscard]] bool has_siblings() const override;
  [[nodiscard]] uint64_t bytes_moved() const override;
  void take_pseudo_field(std::string_view name, std::string_view value) override;
  void take_head(Head&& head, bool last) override;
  void take_oversized_block(unsigned status) override;

  RequestHandler& request_handler();

  ClientConnection& connection_;
  RequestHandler* request_handler_ = nullptr;
  bool https_ = false;
};

}  // namespace rouse::proxy::http2
