#include "proxy/http2/session.h"

#include <new>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "proxy/http2/memory.h"

namespace rouse::proxy::http2 {
namespace {

// Streams are paced by their own windows. This one is credited on arrival, so that a stream which
// is held or slow never stalls the others.
constexpr int32_t connection_window = 16 << 20;
// A peer that keeps asking and does not read would otherwise queue answers without end.
constexpr size_t max_queued_frames = 10000;

std::string_view view_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// No version of HTTP lets rouse pass on white space at the ends of a value. In grpc-message it is
// part of the text, which can be percent-encoded.
bool take_field(Stream& stream, std::string_view name, std::string_view value, bool never_indexed) {
  const std::string_view trimmed = trim(value);
  if (trimmed.size() == value.size() || name != "grpc-message") {
    return stream.take_field(name, trimmed, never_indexed);
  }
  const auto start = static_cast<size_t>(trimmed.data() - value.data());
  return stream.take_field(name,
                           percent_encode(value.substr(0, start)).append(trimmed) +
                               percent_encode(value.substr(start + trimmed.size())),
                           never_indexed);
}

Session& session_at(void* user_data) { return *static_cast<Session*>(user_data); }

}  // namespace

Session::Session(Connections& connections, Role role, size_t header_limit)
    : connections_(connections),
      streams_(connections.loop()),
      flush_timer_(connections.loop(), [this] { flush(); }),
      header_limit_(header_limit) {
  nghttp2_option* option = nullptr;
  if (nghttp2_option_new(&option) != 0) {
    throw std::bad_alloc();
  }
  nghttp2_option_set_no_auto_window_update(option, 1);
  nghttp2_option_set_no_closed_streams(option, 1);
  // gRPC allows a space at either end of grpc-message, and servers send it.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(option,
                                                                   role == Role::client ? 1 : 0);
  // Its estimate of a block's size is generous, and rouse adds fields of its own.
  nghttp2_option_set_max_send_header_block_length(option, (4 * header_limit) + (64 << 10));
  nghttp2_mem memory = pooled_memory(pooled_bytes_);
  nghttp2_session* session = nullptr;
  const auto create =
      role == Role::server ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
  const int result = create(&session, callbacks(), this, option, &memory);
  nghttp2_option_del(option);
  if (result != 0) {
    throw std::bad_alloc();
  }
  session_.reset(session);
}

const nghttp2_session_callbacks* Session::callbacks() {
  static const nghttp2_session_callbacks* const shared = [] {
    nghttp2_session_callbacks* made = nullptr;
    nghttp2_session_callbacks_new(&made);
    // With priorities off nghttp2 skips these frames, also those that RFC 9113, 6.3 makes an error.
    nghttp2_session_callbacks_set_on_begin_frame_callback(
        made, [](nghttp2_session* session, const nghttp2_frame_hd* frame, void*) {
          const bool misplaced = frame->type == NGHTTP2_PRIORITY && frame->stream_id == 0;
          return misplaced ? nghttp2_session_terminate_session(session, NGHTTP2_PROTOCOL_ERROR) : 0;
        });
    nghttp2_session_callbacks_set_on_begin_headers_callback(
        made, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          session_at(self).begin_header_block(frame->hd.stream_id);
          return 0;
        });
    nghttp2_session_callbacks_set_on_header_callback(
        made, [](nghttp2_session*, const nghttp2_frame*, const uint8_t* name, size_t name_size,
                 const uint8_t* value, size_t value_size, uint8_t flags, void* self) {
          Stream* stream = session_at(self).receiving_header_block_;
          const bool bearable =
              stream == nullptr ||
              take_field(*stream, view_of(name, name_size), view_of(value, value_size),
                         (flags & NGHTTP2_NV_FLAG_NO_INDEX) != 0);
          return bearable ? 0 : int{NGHTTP2_ERR_CALLBACK_FAILURE};
        });
    // Without this, nghttp2 from 1.67 on would drop the field and deliver the rest.
    nghttp2_session_callbacks_set_on_invalid_header_callback(
        made, [](nghttp2_session*, const nghttp2_frame*, const uint8_t*, size_t, const uint8_t*,
                 size_t, uint8_t, void*) { return int{NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE}; });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        made, [](nghttp2_session* session, uint8_t, int32_t id, const uint8_t* data, size_t size,
                 void* self) {
          nghttp2_session_consume_connection(session, size);
          if (Stream* stream = session_at(self).stream_of(id)) {
            stream->take_data(view_of(data, size));
          }
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        made, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          session_at(self).on_frame(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_send_data_callback(
        made, [](nghttp2_session*, nghttp2_frame*, const uint8_t* frame_header, size_t size,
                 nghttp2_data_source* source, void* self) {
          constexpr size_t frame_header_size = 9;
          static_cast<Stream*>(source->ptr)
              ->write_data_frame(view_of(frame_header, frame_header_size), size);
          return session_at(self).channel().full() ? int{NGHTTP2_ERR_PAUSE} : 0;
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(
        made, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          session_at(self).on_frame_sent(frame->hd.type);
          if (Stream* stream = session_at(self).stream_of(frame->hd.stream_id)) {
            stream->on_frame_sent(frame->hd);
          }
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        made, [](nghttp2_session*, int32_t id, uint32_t error, void* self) {
          session_at(self).on_stream_closed(id, error);
          return 0;
        });
    return made;
  }();
  return shared;
}

void Session::adopt(Link link) {
  link_ = std::move(link);
  channel_ = link_.channel.get();
}

void Session::send_settings(std::initializer_list<nghttp2_settings_entry> settings) {
  nghttp2_submit_settings(nghttp2(), NGHTTP2_FLAG_NONE, settings.begin(), settings.size());
  nghttp2_session_set_local_window_size(nghttp2(), NGHTTP2_FLAG_NONE, 0, connection_window);
  flush_soon();
}

void Session::count_in_use(int change) {
  streams_in_use_ += change;
  tell_if_unused();
}

void Session::tell_if_unused() {
  if (!in_use() && !finished_) {
    on_unused();
  }
}

void Session::retire(Stream& stream) {
  streams_.retire(stream);
  tell_if_unused();
}

Stream* Session::stream_of(int32_t id) const {
  return static_cast<Stream*>(nghttp2_session_get_stream_user_data(nghttp2(), id));
}

size_t Session::on_bytes(std::string_view bytes) {
  const ssize_t result = nghttp2_session_mem_recv(
      nghttp2(), reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) {
    finish({.cause = nghttp2_strerror(static_cast<int>(result)), .of_protocol = true},
           close_timeout());
  } else if (nghttp2_session_get_outbound_queue_size(nghttp2()) > max_queued_frames) {
    finish({.cause = "it does not read its answers", .of_protocol = true}, std::nullopt);
  } else {
    flush_soon();
  }
  return bytes.size();
}

void Session::begin_header_block(int32_t id) {
  Stream* known = stream_of(id);
  receiving_header_block_ = known != nullptr ? known : on_new_stream(id);
  if (receiving_header_block_ != nullptr) {
    receiving_header_block_->begin_header_block();
  }
}

void Session::on_frame(const nghttp2_frame& frame) {
  const bool last = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  if (frame.hd.stream_id == 0) {
    on_connection_frame(frame);
  } else if (frame.hd.type == NGHTTP2_HEADERS) {
    if (Stream* stream = std::exchange(receiving_header_block_, nullptr)) {
      stream->take_header_block(last);
    }
  } else if (frame.hd.type == NGHTTP2_DATA && last) {
    if (Stream* stream = stream_of(frame.hd.stream_id)) {
      stream->take_end();
    }
  }
}

// rouse may reset a stream between two reads that each bring a part of its header block.
void Session::on_stream_closed(int32_t id, uint32_t error) {
  if (Stream* stream = stream_of(id)) {
    if (stream == receiving_header_block_) {
      receiving_header_block_ = nullptr;
    }
    stream->on_closed(error);
  }
}

void Session::on_sent() {
  if (nghttp2_session_want_write(nghttp2()) != 0) {
    flush_soon();
  }
}

void Session::flush() {
  while (!finished_ && !channel_->full()) {
    const uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(nghttp2(), &bytes);
    if (size < 0) {
      finish({.cause = nghttp2_strerror(static_cast<int>(size))}, std::nullopt);
    }
    if (size <= 0) {
      break;
    }
    write(view_of(bytes, static_cast<size_t>(size)));
  }
  if (finished_) {
    return;
  }
  channel_->flush_soon();
  if (nghttp2_session_want_read(nghttp2()) == 0 && nghttp2_session_want_write(nghttp2()) == 0 &&
      !awaits_flush()) {
    finish({.cause = "it broke the rules of HTTP/2", .of_protocol = true}, close_timeout());
  }
}

// After a GOAWAY nghttp2 is done as soon as it has handed over the last response.
bool Session::awaits_flush() const {
  int count = 0;
  streams_.for_each([&count](const Stream& stream) { count += stream.awaits_flush() ? 1 : 0; });
  return count > 0 && count == streams_in_use_;
}

void Session::end() {
  nghttp2_session_terminate_session(nghttp2(), NGHTTP2_NO_ERROR);
  flush();
  finish({.cause = "it does not read"}, std::nullopt);
}

void Session::finish(const Channel::Error& error, std::optional<Duration> timeout) {
  if (std::exchange(finished_, true)) {
    return;
  }
  on_finishing();
  streams_.for_each([&](Stream& stream) { reset(stream, error); });
  flush_timer_.stop();
  if (timeout) {
    connections_.close_lingering(std::move(link_), *timeout, Linger::yes);
  } else {
    channel_->close();
  }
  connections_.retire(*this);
}

}  // namespace rouse::proxy::http2
