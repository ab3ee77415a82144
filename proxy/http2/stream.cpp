#include "proxy/http2/stream.h"

#include <fmt/core.h>

#include "proxy/http2/field_list.h"
#include "proxy/http2/session.h"

namespace rouse::proxy::http2 {

void Stream::attach(StreamHandler& handler) {
  handler_ = &handler;
  session_.count_in_use(1);
}

const nghttp2_data_provider* Stream::body_provider(bool has_body) {
  session_.flush_soon();
  sending_ = has_body ? Sending::body : Sending::ending;
  provider_.source.ptr = this;
  provider_.read_callback = [](nghttp2_session*, int32_t, uint8_t*, size_t room, uint32_t* flags,
                               nghttp2_data_source* source, void*) {
    return static_cast<Stream*>(source->ptr)->next_data_frame(room, *flags);
  };
  return has_body ? &provider_ : nullptr;
}

void Stream::send_data(std::string_view data) {
  if (sending_ == Sending::body || sending_ == Sending::starved) {
    output_.append(data);
    wake_provider(Sending::body);
  }
}

void Stream::send_end(const Fields& trailers) {
  if (sending_ == Sending::body || sending_ == Sending::starved) {
    for (const Field field : trailers.all()) {
      trailers_.add(field);
    }
    wake_provider(Sending::ending);
  }
}

void Stream::wake_provider(Sending next) {
  if (std::exchange(sending_, next) == Sending::starved) {
    nghttp2_session_resume_data(session_.nghttp2(), id_);
    session_.flush_soon();
  }
}

ssize_t Stream::next_data_frame(size_t room, uint32_t& flags) {
  const size_t size = std::min(room, output_.size());
  const bool last = sending_ == Sending::ending && size == output_.size();
  if (size == 0 && !last) {
    sending_ = sending_ == Sending::body ? Sending::starved : sending_;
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
  // Room for the frames that will follow too, or the connection's output would grow with each.
  if (Buffer& frames = session_.channel().output(); frames.size() < size && size < output_.size()) {
    frames.reserve(std::min(output_.size(), Channel::largest_read) + frame_header.size());
  }
  session_.write(frame_header, output_.view().substr(0, size));
  output_.consume(size);
  if (handler_ == nullptr) {
    session_.tell_if_unused();  // A slow reader is not an idle one.
  } else if (!full()) {
    handler_->on_writable();
  }
}

// A stream whose own window is shut is stalled, however well its siblings move.
Duration Stream::time_stalled() const {
  const bool awaits_connection = sending_ == Sending::ended ||
                                 (!output_.empty() && nghttp2_session_get_stream_remote_window_size(
                                                          session_.nghttp2(), id_) > 0);
  return awaits_connection && session_.channel().backed_up() ? session_.channel().time_stalled()
                                                             : never;
}

void Stream::pause() { uncredited_ = uncredited_.value_or(0); }

void Stream::resume() {
  const size_t uncredited = std::exchange(uncredited_, std::nullopt).value_or(0);
  if (id_ == 0 || receiving_ == Receiving::ended) {
    return;
  }
  if (uncredited > 0) {
    nghttp2_session_consume_stream(session_.nghttp2(), id_, uncredited);
    session_.flush_soon();
  }
  on_flowing();
}

void Stream::widen_window(size_t size) {
  nghttp2_session_set_local_window_size(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_,
                                        static_cast<int32_t>(size));
  session_.flush_soon();
}

void Stream::close() {
  handler_ = nullptr;
  if (id_ == 0) {
    session_.retire(*this);
  } else if (sending_ == Sending::ending || sending_ == Sending::ended) {
    stop_unwanted_input();
  } else {
    send_reset(cancel_code_);
  }
  session_.flush_soon();
  session_.count_in_use(-1);
}

// After a whole response, NO_ERROR asks a client to stop its upload and keep that response
// (RFC 9113, 8.1). After a whole request, CANCEL tells a backend that nobody waits for it.
void Stream::stop_unwanted_input() {
  const bool cancels = cancel_code_ == NGHTTP2_CANCEL;
  if (handler_ == nullptr && receiving_ != Receiving::ended &&
      (sending_ == Sending::ended || cancels)) {
    send_reset(cancels ? NGHTTP2_CANCEL : NGHTTP2_NO_ERROR);
  }
}

void Stream::send_reset(uint32_t error) {
  nghttp2_submit_rst_stream(session_.nghttp2(), NGHTTP2_FLAG_NONE, id_, error);
}

bool Stream::take_field(std::string_view name, std::string_view value, bool never_indexed) {
  if (!arriving_->admit(name, value, session_.header_limit())) {
    return !arriving_->endless(session_.header_limit());
  }
  if (name.starts_with(':')) {
    take_pseudo_field(arriving_->head, name, value);
  } else {
    arriving_->add({name, value, kind_of(name), never_indexed});
  }
  return true;
}

void Stream::take_header_block(bool last) {
  HeaderBlock& block = *arriving_;
  Head& head = block.head;
  if (block.verdict() != HeaderBlock::Verdict::acceptable) {
    take_oversized_block(block.verdict() == HeaderBlock::Verdict::target_too_long ? 414 : 431);
    receiving_ = last ? Receiving::ended : receiving_;
  } else if (receiving_ == Receiving::tunnel) {
    send_reset(NGHTTP2_PROTOCOL_ERROR);
  } else if (receiving_ == Receiving::body) {
    remove_unsafe_trailers(head.fields);
    take_end(std::move(head.fields));
  } else {
    block.join_cookies();
    head.version = Version::http2;
    head.has_body = !last;
    take_head(std::move(head), last);
    if (last) {
      take_end();
    }
  }
  arriving_.reset();
}

void Stream::take_data(std::string_view data) {
  if (handler_ != nullptr && !data.empty()) {
    handler_->on_data(data);
  }
  if (uncredited_ && handler_ != nullptr) {
    *uncredited_ += data.size();
  } else {
    nghttp2_session_consume_stream(session_.nghttp2(), id_, data.size());
  }
}

void Stream::take_end(Fields trailers) {
  receiving_ = Receiving::ended;
  if (handler_ != nullptr) {
    handler_->on_end(std::move(trailers));
  }
}

void Stream::on_frame_sent(const nghttp2_frame_hd& frame) {
  const bool carries_message = frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA;
  if (carries_message && (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
    sending_ = Sending::ended;
    stop_unwanted_input();
  }
}

void Stream::on_closed(uint32_t error) {
  nghttp2_session_set_stream_user_data(session_.nghttp2(), std::exchange(id_, 0), nullptr);
  if (handler_ == nullptr) {
    session_.retire(*this);
  } else if (error != NGHTTP2_NO_ERROR || sending_ != Sending::ended ||
             receiving_ != Receiving::ended) {
    const bool refused = error == NGHTTP2_REFUSED_STREAM && !has_received();
    const ResetReason other =
        error == NGHTTP2_CANCEL ? ResetReason::cancelled : ResetReason::broken;
    reset(refused ? ResetReason::unsent : other,
          fmt::format("its stream was reset with {}", nghttp2_http2_strerror(error)));
  }
}

void Stream::reset(ResetReason reason, std::string_view cause) {
  id_ = 0;
  if (handler_ != nullptr) {
    handler_->on_reset(reason, cause);
  } else {
    session_.retire(*this);
  }
}

}  // namespace rouse::proxy::http2
