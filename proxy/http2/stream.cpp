#include "proxy/http2/stream.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "proxy/http2/field_list.h"
#include "proxy/http2/session.h"

namespace rouse::proxy::http2 {
namespace {

constexpr size_t stream_watermark = size_t{64} << 10;
// A stream starts with 64 KiB, which is all that a held one needs, but too little for a long path.
constexpr int32_t flowing_window = 512 << 10;

// HTTP/2 may split Cookie for better compression, and HTTP/1.1 allows only one (RFC 9113, 8.2.3).
// nghttp2 takes "TE: trailers" in any letter case and any number of times, which a backend may not.
void normalize_fields(Fields& fields) {
  if (fields.find(FieldKind::te)) {
    fields.remove(FieldKind::te);
    fields.add("te", "trailers");
  }
  Text cookies;
  bool never_indexed = false;
  fields.remove_if([&](const Field& field) {
    if (field.name == "cookie") {
      never_indexed = never_indexed || field.never_indexed;
      cookies.append(cookies.empty() || field.value.empty() ? "" : "; ").append(field.value);
      return true;
    }
    return field.kind == FieldKind::content_length || field.kind == FieldKind::hop_by_hop;
  });
  if (!cookies.empty()) {
    fields.add({"cookie", cookies, FieldKind::other, never_indexed});
  }
}

}  // namespace

void Stream::attach(StreamHandler& handler) {
  handler_ = &handler;
  session_.count_in_use(1);
}

const nghttp2_data_provider* Stream::body_provider(bool has_body) {
  session_.flush_soon();
  has_body_ = has_body;
  provider_.source.ptr = this;
  provider_.read_callback = [](nghttp2_session*, int32_t, uint8_t*, size_t room, uint32_t* flags,
                               nghttp2_data_source* source, void*) {
    return static_cast<Stream*>(source->ptr)->next_data_frame(room, *flags);
  };
  return has_body ? &provider_ : nullptr;
}

void Stream::send_data(std::string_view data) {
  if (has_body_) {
    output_.append(data);
    wake_provider();
  }
}

void Stream::send_end(const Fields& trailers) {
  ending_ = true;
  for (const Field field : trailers.all()) {
    trailers_.add(field);
  }
  wake_provider();
}

void Stream::wake_provider() {
  if (std::exchange(provider_waits_, false)) {
    nghttp2_session_resume_data(session_.nghttp2(), id_);
    session_.flush_soon();
  }
}

ssize_t Stream::next_data_frame(size_t room, uint32_t& flags) {
  const size_t size = std::min(room, output_.size());
  const bool last = ending_ && size == output_.size();
  if (size == 0 && !last) {
    provider_waits_ = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (last) {
    flags |= NGHTTP2_DATA_FLAG_EOF;
  }
  if (last && trailers_.count() > 0) {
    flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    FieldList list(trailers_.count());
    list.add(trailers_, FieldKind::te);
    nghttp2_submit_trailer(session_.nghttp2(), id_, list.data(), list.size());
  }
  return static_cast<ssize_t>(size);
}

void Stream::write_data_frame(std::string_view frame_header, size_t size) {
  session_.channel().output().append(frame_header, output_.view().substr(0, size));
  output_.consume(size);
  if (handler_ == nullptr) {
    session_.tell_if_unused();  // A slow reader is not an idle one.
  } else if (!full()) {
    handler_->on_writable();
  }
}

bool Stream::full() const { return output_.size() >= stream_watermark; }

Duration Stream::time_stalled() const {
  return full() && session_.channel().backed_up() ? session_.channel().time_stalled() : never;
}

void Stream::resume() {
  paused_ = false;
  if (id_ == 0 || received_ == Received::end) {
    return;
  }
  if (uncredited_ > 0) {
    nghttp2_session_consume_stream(session_.nghttp2(), id_, std::exchange(uncredited_, 0));
    session_.flush_soon();
  }
  if (expects_data_ && !std::exchange(window_widened_, true)) {
    nghttp2_session_set_local_window_size(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_,
                                          flowing_window);
    session_.flush_soon();
  }
}

void Stream::close() {
  handler_ = nullptr;
  if (closed_ || id_ == 0) {
    closed_ = true;
    session_.retire(*this);
  } else if (!ending_) {
    nghttp2_submit_rst_stream(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_, cancel_code_);
  } else {
    stop_unwanted_input();
  }
  session_.flush_soon();
  session_.count_in_use(-1);
}

// After a whole response, NO_ERROR asks a client to stop its upload and keep that response
// (RFC 9113, 8.1). After a whole request, CANCEL tells a backend that nobody waits for it.
void Stream::stop_unwanted_input() {
  const bool cancels = cancel_code_ == NGHTTP2_CANCEL;
  if (handler_ == nullptr && received_ != Received::end && (end_sent_ || cancels)) {
    nghttp2_submit_rst_stream(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_,
                              cancels ? NGHTTP2_CANCEL : NGHTTP2_NO_ERROR);
  }
}

bool Stream::take_field(std::string_view name, std::string_view value, bool never_indexed) {
  const size_t limit = session_.header_limit();
  block_bytes_ += name.size() + value.size() + 4;  // As HTTP/1.1 would write it.
  if (arriving_.fields.count() >= max_fields) {
    block_bytes_ = std::max(block_bytes_, limit + 1);
  }
  if (block_bytes_ > limit) {
    target_too_long_ = target_too_long_ || name == ":path";
    return block_bytes_ <= (4 * limit) + (64 << 10);
  }
  if (name.starts_with(':')) {
    take_pseudo_field(name, value);
  } else {
    arriving_.fields.add({name, value, kind_of(name), never_indexed});
  }
  return true;
}

void Stream::take_header_block(bool last) {
  Head head = std::exchange(arriving_, {});
  if (std::exchange(block_bytes_, 0) > session_.header_limit()) {
    take_oversized_block(target_too_long_ ? 414 : 431);
    received_ = last ? Received::end : received_;
  } else if (is_tunnel_) {
    nghttp2_submit_rst_stream(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_, NGHTTP2_PROTOCOL_ERROR);
  } else if (received_ == Received::head) {
    remove_unsafe_trailers(head.fields);
    arriving_.fields = std::move(head.fields);
    take_end();
  } else {
    if (const auto length = head.fields.find(FieldKind::content_length)) {
      head.length = parse_number<uint64_t>(*length);  // nghttp2 holds the data to it.
    }
    normalize_fields(head.fields);
    head.version = Version::http2;
    head.has_body = !last;
    expects_data_ = !last;
    take_head(std::move(head), last);
    if (last) {
      take_end();
    }
  }
}

void Stream::take_data(std::string_view data) {
  if (handler_ != nullptr && !data.empty()) {
    handler_->on_data(data);
  }
  if (paused_ && handler_ != nullptr) {
    uncredited_ += data.size();
  } else {
    nghttp2_session_consume_stream(session_.nghttp2(), id_, data.size());
  }
}

void Stream::take_end() {
  received_ = Received::end;
  if (handler_ != nullptr) {
    handler_->on_end(std::exchange(arriving_.fields, {}));
  }
}

void Stream::on_frame_sent(const nghttp2_frame_hd& frame) {
  const bool carries_message = frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA;
  head_sent_ = head_sent_ || carries_message;
  if (carries_message && (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
    end_sent_ = true;
    stop_unwanted_input();
  }
}

void Stream::on_closed(uint32_t error) {
  nghttp2_session_set_stream_user_data(session_.nghttp2(), id_, nullptr);
  if (handler_ == nullptr) {
    lose(ResetReason::broken, "");
    return;
  }
  const bool refused = error == NGHTTP2_REFUSED_STREAM && !has_received();
  lose(refused ? ResetReason::unsent : ResetReason::broken,
       fmt::format("its stream was reset with {}", nghttp2_http2_strerror(error)));
}

void Stream::lose(ResetReason loss, std::string_view cause) {
  closed_ = true;
  if (handler_ != nullptr) {
    handler_->on_reset(loss, cause);
  } else {
    session_.retire(*this);
  }
}

}  // namespace rouse::proxy::http2
