#include "proxy/http2/backend_stream.h"

#include "base/text/text.h"
#include "proxy/http2/backend_connection.h"
#include "proxy/http2/field_list.h"
#include "proxy/http2/websocket.h"

namespace rouse::proxy::http2 {
namespace {

constexpr size_t upload_watermark = size_t{64} << 10;

}  // namespace

BackendStream::BackendStream(BackendConnection& connection, StreamHandler& handler, bool is_upgrade)
    : Stream(connection, 0, NGHTTP2_CANCEL, upload_watermark),
      connection_(connection),
      is_upgrade_(is_upgrade),
      reuses_connection_(connection.connected()) {
  attach(handler);
}

bool BackendStream::full() const { return !connection_.connected() || Stream::full(); }

void BackendStream::send_head(const Head& head) {
  is_head_ = head.method == "HEAD";
  upgrade_ = head.upgrade;
  std::ranges::transform(upgrade_, upgrade_.begin(), [](char c) { return to_lower(c); });
  const Dialer& dialer = connection_.dialer();
  const std::string fallback_authority = head.authority.empty() ? dialer.address.text() : "";
  const Digits length(head.length.value_or(0));

  FieldList list(head.fields.count());
  list.add(":method", is_upgrade_ ? "CONNECT" : std::string_view(head.method));
  list.add(":scheme", dialer.tls != nullptr ? "https" : "http");
  list.add(":authority", head.authority.empty() ? std::string_view(fallback_authority)
                                                : std::string_view(head.authority));
  list.add(":path", head.target);
  if (is_upgrade_) {
    list.add(":protocol", upgrade_);
    if (const auto key = head.fields.find(FieldKind::websocket_key)) {
      websocket_accept_ = websocket_accept(*key);
    }
  } else if (head.length) {
    list.add("content-length", length.view());
  }
  list.add(head.fields, FieldKind::websocket_key);
  const int32_t id = nghttp2_submit_request(session_.nghttp2(), nullptr, list.data(), list.size(),
                                            body_provider(head.has_body || is_upgrade_),
                                            static_cast<Stream*>(this));
  id_ = std::max(id, 0);
}

void BackendStream::on_frame_sent(const nghttp2_frame_hd& frame) {
  Stream::on_frame_sent(frame);
  if (frame.type == NGHTTP2_HEADERS && !std::exchange(head_sent_, true)) {
    on_flowing();
  }
}

// Until the backend has acknowledged the first window, nghttp2 reckons with another.
void BackendStream::on_flowing() {
  if (handler_ == nullptr || !head_sent_ ||
      nghttp2_session_get_local_settings(
          session_.nghttp2(), NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE) != first_backend_window) {
    return;
  }
  if (const size_t window = handler_->claim_window(); window > window_) {
    window_ = window;
    widen_window(window);
  }
}

void BackendStream::take_data(std::string_view data) {
  Stream::take_data(data);
  on_flowing();
}

void BackendStream::take_pseudo_field(Head& head, std::string_view /*name*/,
                                      std::string_view value) {
  head.status = parse_number<unsigned>(value).value_or(0);  // nghttp2 allows only :status.
}

void BackendStream::take_head(Head&& head, bool last) {
  if (head.status < 100) {
    reject(ResetReason::broken, "its status is below 100");
    return;
  }
  head.fields.remove(FieldKind::te);
  if (is_upgrade_ && head.status / 100 == 2) {
    head.status = 101;
    head.upgrade = upgrade_;
    if (!websocket_accept_.empty()) {
      head.fields.add("Sec-WebSocket-Accept", websocket_accept_);
    }
  }
  head.reason = reason_phrase(head.status);
  if (head.status < 200 || head.status == 204) {
    head.length.reset();
  }
  head.has_body = head.has_body && !is_head_ && status_allows_body(head.status);
  receiving_ = head.status == 101 ? Receiving::tunnel : Receiving::body;
  if (head.interim() || last) {
    receiving_ = last ? Receiving::ended : Receiving::interim;
  }
  if (handler_ != nullptr) {
    handler_->on_head(std::move(head));
  }
  if (!last) {
    on_flowing();
  }
}

void BackendStream::take_oversized_block(unsigned /*status*/) {
  reject(ResetReason::oversized, "its header fields are too large or too many");
}

void BackendStream::reject(ResetReason reason, std::string_view cause) {
  if (handler_ != nullptr) {
    handler_->on_reset(reason, cause);
  }
}

}  // namespace rouse::proxy::http2
