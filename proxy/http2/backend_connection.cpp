#include "proxy/http2/backend_connection.h"

#include <algorithm>

#include "config/model/protocol.h"
#include "proxy/http2/backend_stream.h"
#include "proxy/tls/tls_channel.h"

namespace rouse::proxy::http2 {
namespace {

// A backend may allow any number, but all of them share one congestion window and one failure.
constexpr size_t most_streams_per_connection = 1000;

}  // namespace

Pool::~Pool() {
  while (!connections_.empty()) {
    connections_.back()->leave_pool();
  }
}

StreamPtr Pool::open(const Head& request, StreamHandler& handler, Reuse reuse) {
  const bool is_upgrade = !request.upgrade.empty();
  if (is_upgrade && !takes_upgrades_) {
    return for_upgrades_.open(request, handler, reuse);
  }
  const auto usable = std::ranges::find_if(
      connections_, [reuse](BackendConnection* connection) { return connection->allows(reuse); });
  if (usable != connections_.end()) {
    return (*usable)->open(handler, is_upgrade);
  }
  connections_.push_back(&dialer_.context.connections.add<BackendConnection>(*this));
  return connections_.back()->open(handler, is_upgrade);
}

BackendConnection::BackendConnection(Pool& pool)
    : Session(pool.dialer_.context.connections, Role::client, pool.dialer_.context.header_bytes),
      dialer_(pool.dialer_),
      pool_(&pool),
      timer_(connections_.loop(), [this] { on_timeout(); }),
      seen_open_(connections_.loop(), [] {}),
      max_streams_(pool.streams_per_connection_) {
  adopt(dialer_.dial(*this, config::Protocol::http2));
  timer_.start(dialer_.timeouts.connect);
}

bool BackendConnection::allows(BackendPool::Reuse reuse) {
  using enum BackendPool::Reuse;
  const bool has_room =
      streams_.size() < max_streams_ && nghttp2_session_check_request_allowed(nghttp2()) != 0;
  // One that is still being made sends nothing yet.
  return has_room && reuse != never && (reuse == if_possible || !connected_ || still_open());
}

// A turn's requests leave in one write, so one check serves them all.
bool BackendConnection::still_open() {
  if (!seen_open_.running() && !channel().peer_has_closed()) {
    seen_open_.start_soon();
  }
  return seen_open_.running();
}

StreamPtr BackendConnection::open(StreamHandler& handler, bool is_upgrade) {
  return StreamPtr(&streams_.add<BackendStream>(*this, handler, is_upgrade));
}

void BackendConnection::leave_pool() {
  if (Pool* pool = std::exchange(pool_, nullptr)) {
    std::erase(pool->connections_, this);
    tell_if_unused();
  }
}

void BackendConnection::on_connected() {
  if (dialer_.tls != nullptr && !static_cast<TlsChannel&>(channel()).chose_http2()) {
    finish({.cause = "it did not choose h2 by ALPN", .of_protocol = true}, close_timeout());
    return;
  }
  // Priorities stay on, since without them nghttp2 sends the oldest upload to its end first.
  send_settings({{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                 {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, first_backend_window}});
}

void BackendConnection::on_connection_frame(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_GOAWAY) {
    leave_pool();
  } else if (frame.hd.type == NGHTTP2_SETTINGS && (frame.hd.flags & NGHTTP2_FLAG_ACK) == 0) {
    on_settings();
  }
}

void BackendConnection::on_settings() {
  const auto setting = [this](nghttp2_settings_id id) {
    return nghttp2_session_get_remote_settings(nghttp2(), id);
  };
  max_streams_ = std::min<size_t>(setting(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS),
                                  most_streams_per_connection);
  const bool takes_upgrades = setting(NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL) == 1;
  if (pool_ != nullptr) {
    pool_->streams_per_connection_ = std::max<size_t>(max_streams_, 1);
    pool_->takes_upgrades_ = takes_upgrades;
  }
  if (std::exchange(connected_, true)) {
    return;
  }
  // Streams were given to it on a guess. They go in the order they came, and the rest elsewhere.
  std::vector<BackendStream*> waiting;
  streams_.for_each([&](Stream& s) { waiting.push_back(static_cast<BackendStream*>(&s)); });
  size_t started = 0;
  for (BackendStream* stream : waiting | std::views::reverse) {
    if (started < max_streams_ && (takes_upgrades || !stream->is_upgrade())) {
      ++started;
      stream->on_connected();
    } else {
      stream->reset(ResetReason::unsent, "it takes no more streams");
    }
  }
  tell_if_unused();
}

void BackendConnection::on_unused() {
  if (!connected_) {
    return;
  }
  if (!streams_.empty()) {  // Their last frames have yet to leave.
    timer_.start(std::max(dialer_.timeouts.connect, dialer_.timeouts.backend_keepalive));
  } else {
    timer_.start(pool_ != nullptr ? dialer_.timeouts.backend_keepalive : 0s);
  }
}

// While a stream is in use its handler keeps the time, and this timer is left to run out.
void BackendConnection::on_timeout() {
  if (!connected_) {
    finish({.cause = "no HTTP/2 answer within timeouts.connect"}, std::nullopt);
  } else if (!in_use()) {
    const Duration left = channel().time_left(close_timeout());
    left > 0s ? timer_.start(left) : end();
  }
}

void BackendConnection::on_finishing() {
  leave_pool();
  timer_.stop();
}

void BackendConnection::reset(Stream& stream, const Channel::Error& error) {
  const auto& own = static_cast<BackendStream&>(stream);
  if (!connected_) {
    stream.reset(reset_reason_of_dialling(error), error.cause);
  } else if (!own.head_sent()) {
    stream.reset(ResetReason::unsent, error.cause);
  } else {
    stream.reset(
        own.reuses_connection() && !own.has_received() ? ResetReason::stale : ResetReason::broken,
        error.cause);
  }
}

}  // namespace rouse::proxy::http2
