#pragma once

#include <optional>

#include "proxy/http2/stream.h"
#include "proxy/http2/stream_budget.h"

namespace rouse::proxy::http2 {

class ClientConnection;

// A request from an HTTP/2 client, and its response.
class ClientStream final : public Stream {
 public:
  ClientStream(ClientConnection& connection, int32_t id);

  // The connection has sent some of its output.
  void on_connection_sent();
  // Gives back its part of the connection's budget.
  void on_retired();
  [[nodiscard]] size_t buffered_bytes() const override;

 private:
  enum class Window : uint8_t { narrow, may_widen, wide };

  void send_head(const Head& head) override;
  void send_data(std::string_view data) override;
  void write_data_frame(std::string_view frame_header, size_t size) override;
  [[nodiscard]] size_t read_limit() const override;
  size_t claim_window() override;
  [[nodiscard]] bool flushed() const override;
  void set_send_timeout(Duration timeout) override;
  void discard_output() override { sending_ = Sending::discarded; }
  [[nodiscard]] bool has_siblings() const override;
  [[nodiscard]] uint64_t bytes_moved() const override;
  void take_pseudo_field(Head& head, std::string_view name, std::string_view value) override;
  void take_data(std::string_view data) override;
  void take_head(Head&& head, bool last) override;
  void take_oversized_block(unsigned status) override;
  void on_flowing() override;

  RequestHandler& request_handler();
  void widen_if_worthwhile();

  ClientConnection& connection_;
  RequestHandler* request_handler_ = nullptr;
  // Where in the connection's output the response has ended, at the latest.
  std::optional<uint64_t> end_offset_;
  size_t promised_buffer_ = StreamBudget::least_buffer;
  uint64_t bytes_received_ = 0;
  Window window_ = Window::narrow;
  bool https_ = false;
};

}  // namespace rouse::proxy::http2
