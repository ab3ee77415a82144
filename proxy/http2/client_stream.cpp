#include "proxy/http2/client_stream.h"

#include "base/text/text.h"
#include "proxy/http2/client_connection.h"
#include "proxy/http2/field_list.h"
#include "proxy/http2/websocket.h"

namespace rouse::proxy::http2 {
namespace {

// Most bodies are smaller, and to widen their windows would cost each a write of its own.
constexpr size_t worth_a_wide_window = size_t{16} << 10;

// nghttp2 has refused what RFC 9113 calls malformed. This is what is left to go wrong when the
// request is written as HTTP/1.1. Empty if there is nothing.
std::string_view fault_in(const Head& request, bool https) {
  if (request.method == "CONNECT" && request.upgrade.empty()) {
    return "rouse is not a forward proxy";
  }
  for (const Field field : request.fields.all()) {
    if (field.kind == FieldKind::host && !same_authority(field.value, request.authority, https)) {
      return "Host and :authority disagree";
    }
  }
  if (!is_authority(request.authority)) {
    return "there must be one valid :authority";
  }
  if (!request.target.starts_with('/') && !(request.target == "*" && request.method == "OPTIONS")) {
    return ":path is not a path";
  }
  const auto in_token = [](char c) {
    return is_alphanumeric(c) || c == '-' || c == '.' || c == '/';
  };
  if (!std::ranges::all_of(request.upgrade, in_token) ||
      (!request.upgrade.empty() && tunnel_protocols(request.upgrade).empty())) {
    return ":protocol is not one that rouse can switch to";
  }
  return {};
}

// RFC 8441's CONNECT is HTTP/1.1's upgrade.
void restate_as_upgrade(Head& request) {
  request.method = "GET";
  request.has_body = false;
  request.length.reset();
  if (equal_ignoring_case(request.upgrade, "websocket")) {
    request.fields.remove(FieldKind::websocket_key);
    request.fields.add("Sec-WebSocket-Key", new_websocket_key());
  }
}

}  // namespace

ClientStream::ClientStream(ClientConnection& connection, int32_t id)
    : Stream(connection, id, NGHTTP2_INTERNAL_ERROR, StreamBudget::watermark),
      connection_(connection) {}

void ClientStream::on_connection_sent() {
  if (handler_ != nullptr && sending_ == Sending::ended) {
    end_offset_ = end_offset_.value_or(session_.bytes_written());
    if (flushed()) {
      handler_->on_writable();
    }
  }
}

void ClientStream::on_retired() {
  connection_.budget().remove_buffered(output_.size());
  connection_.budget().return_promise(promised_buffer_);
  if (window_ == Window::wide) {
    connection_.budget().return_upload_window();
  }
}

size_t ClientStream::buffered_bytes() const {
  return Stream::buffered_bytes() + (handler_ != nullptr ? request_handler_->buffered_bytes() : 0);
}

void ClientStream::send_data(std::string_view data) {
  const size_t before = output_.size();
  Stream::send_data(data);
  connection_.budget().add_buffered(output_.size() - before);
}

void ClientStream::write_data_frame(std::string_view frame_header, size_t size) {
  connection_.budget().remove_buffered(size);
  Stream::write_data_frame(frame_header, size);
}

size_t ClientStream::read_limit() const {
  return connection_.budget().buffer_size() - std::min(output_.size(), StreamBudget::watermark);
}

size_t ClientStream::claim_window() {
  promised_buffer_ = connection_.budget().promise(
      promised_buffer_, output_.size() >= (promised_buffer_ - StreamBudget::watermark) * 3 / 4);
  return promised_buffer_ - StreamBudget::watermark;
}

bool ClientStream::flushed() const {
  return end_offset_ && *end_offset_ + session_.channel().undelivered() <= session_.bytes_written();
}

void ClientStream::set_send_timeout(Duration timeout) { session_.set_send_timeout(timeout); }

void ClientStream::on_flowing() {
  window_ = std::max(window_, Window::may_widen);
  widen_if_worthwhile();
}

void ClientStream::take_data(std::string_view data) {
  bytes_received_ += data.size();
  Stream::take_data(data);
  widen_if_worthwhile();
}

// A stream starts with 64 KiB, which is all that a held one needs, but too little for a long path.
void ClientStream::widen_if_worthwhile() {
  if (window_ == Window::may_widen && bytes_received_ >= worth_a_wide_window &&
      handler_ != nullptr && connection_.budget().take_upload_window()) {
    window_ = Window::wide;
    widen_window(widest_window);
  }
}

bool ClientStream::has_siblings() const { return session_.streams_in_use() > 1; }

uint64_t ClientStream::bytes_moved() const { return session_.channel().bytes_moved(); }

void ClientStream::take_pseudo_field(Head& head, std::string_view name, std::string_view value) {
  if (name == ":method") {
    head.method = value;
  } else if (name == ":path") {
    head.target = value;
  } else if (name == ":authority") {
    head.authority = value;
  } else if (name == ":scheme") {
    https_ = equal_ignoring_case(value, "https");
  } else if (name == ":protocol") {
    head.upgrade = value;
  }
}

void ClientStream::take_head(Head&& head, bool last) {
  receiving_ = last ? Receiving::ended : Receiving::body;
  if (head.authority.empty()) {
    head.authority = head.fields.find(FieldKind::host).value_or("");
  }
  if (const std::string_view fault = fault_in(head, https_); !fault.empty()) {
    request_handler().on_invalid(400, fault);
    return;
  }
  head.fields.remove(FieldKind::host);
  if (!head.upgrade.empty()) {
    restate_as_upgrade(head);
    receiving_ = last ? Receiving::ended : Receiving::tunnel;
  } else if (last && (head.method == "POST" || head.method == "PUT" || head.method == "PATCH")) {
    head.length = 0;  // Or an HTTP/1.1 backend may answer 411.
  }
  request_handler().on_head(std::move(head));
}

void ClientStream::take_oversized_block(unsigned status) {
  connection_.note_oversized_block();
  if (!has_received() || handler_ != nullptr) {
    receiving_ = Receiving::body;
    request_handler().on_invalid(status, "the header fields are too large or too many");
  }
}

RequestHandler& ClientStream::request_handler() {
  if (request_handler_ == nullptr) {
    request_handler_ = &connection_.accept(*this);
    attach(*request_handler_);
  }
  return *request_handler_;
}

void ClientStream::send_head(const Head& head) {
  const bool switches = head.status == 101;
  const Digits status(switches ? 200 : head.status);
  const Digits length(head.length.value_or(0));
  FieldList list(head.fields.count());
  list.add(":status", status.view());
  list.add(head.fields, FieldKind::websocket_accept);
  if (head.length) {
    list.add("content-length", length.view());
  }
  if (head.interim()) {
    nghttp2_submit_headers(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_, nullptr, list.data(),
                           list.size(), nullptr);
    session_.flush_soon();
  } else {
    nghttp2_submit_response(session_.nghttp2(), id_, list.data(), list.size(),
                            body_provider(head.has_body || switches));
  }
}

}  // namespace rouse::proxy::http2
