#pragma once

#include <vector>

#include "proxy/http1/pool.h"
#include "proxy/http2/session.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy::http2 {

class BackendConnection;

// Fills one connection with streams before it makes the next.
class Pool final : public BackendPool {
 public:
  Pool(const Dialer& dialer, http1::Pool::Access access)
      : dialer_(dialer), for_upgrades_(dialer, access) {}
  ~Pool() override;

  StreamPtr open(const Head& request, StreamHandler& handler, Reuse reuse) override;

 private:
  friend class BackendConnection;
  Dialer dialer_;
  std::vector<BackendConnection*> connections_;
  // What the backend last said, which is the best guess for a connection that is being made.
  size_t streams_per_connection_ = 100;
  bool takes_upgrades_ = true;
  // Many servers have no extended CONNECT, but upgrade over HTTP/1.1 on the same port.
  http1::Pool for_upgrades_;
};

// An HTTP/2 connection to a backend. It is connected once the backend's SETTINGS have come.
class BackendConnection final : public Session {
 public:
  explicit BackendConnection(Pool& pool);

  [[nodiscard]] bool allows(BackendPool::Reuse reuse);
  StreamPtr open(StreamHandler& handler, bool is_upgrade);
  // Takes no more streams, and closes once those that it has are done.
  void leave_pool();

  [[nodiscard]] bool connected() const { return connected_; }
  [[nodiscard]] const Dialer& dialer() const { return dialer_; }

 private:
  void on_connected() override;
  void on_connection_frame(const nghttp2_frame& frame) override;
  void on_unused() override;
  void on_finishing() override;
  void reset(Stream& stream, const Channel::Error& error) override;
  [[nodiscard]] Duration close_timeout() const override { return dialer_.timeouts.connect; }

  [[nodiscard]] bool still_open();
  void on_settings();
  void on_timeout();

  Dialer dialer_;
  Pool* pool_;
  Timer timer_;
  Timer seen_open_;  // It runs from a check until the end of that turn.
  size_t max_streams_;
  bool connected_ = false;
};

}  // namespace rouse::proxy::http2
