#pragma once

#include <deque>
#include <list>
#include <optional>
#include <string>

#include "proxy/transport/backend_pool.h"

namespace rouse::proxy::http1 {

class BackendConnection;

class Pool final : public BackendPool {
 public:
  // A private pool is one client's, which loses its login with a connection.
  enum class Access : bool { shared, private_login };

  explicit Pool(const Dialer& dialer, Access access = Access::shared);
  ~Pool() override;

  StreamPtr open(const Head& request, StreamHandler& handler, Reuse reuse) override;
  bool has_room_beside(size_t sixteenths) override;
  void unblock() override;

  // For the connections.
  [[nodiscard]] const Dialer& dialer() const { return dialer_; }
  [[nodiscard]] const std::string& host() const { return host_; }
  void add_idle(BackendConnection& connection);
  void remove_idle(BackendConnection& connection);
  void note_response_time(Duration time);
  // After so long without a response, a new connection may be waiting behind an idle one.
  [[nodiscard]] Duration overdue_after() const;
  [[nodiscard]] BlockedBackends::Line& line() const { return line_; }

 private:
  Dialer dialer_;
  Access access_;
  std::string host_;
  BlockedBackends::Line& line_;
  std::list<BackendPool*>::iterator place_;
  // The latest is used first, so that those which are not needed expire.
  std::deque<BackendConnection*> idle_;
  std::optional<Duration> quickest_response_;  // Lately.
};

}  // namespace rouse::proxy::http1
