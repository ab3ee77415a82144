#pragma once

#include <functional>
#include <memory>

#include "base/event/clock.h"
#include "base/net/http_client.h"
#include "base/non_copyable.h"
#include "base/time/time.h"

namespace rouse::certs::acme {

// ACME's way to the calendar, the network and the disk. No callback comes from inside a call.
class Io : NonCopyable {
 public:
  // Dropping it cancels the callback, and is allowed from inside that.
  using Pending = std::shared_ptr<void>;

  virtual ~Io() = default;

  [[nodiscard]] virtual Clock& clock() = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  // It rings at that date, even if the machine was suspended meanwhile, and when the clock is set.
  [[nodiscard]] virtual Pending set_alarm(WallTime time, std::function<void()> on_ring) = 0;
  [[nodiscard]] virtual Pending send(const HttpRequest& request, HttpClient::OnDone on_done) = 0;
  // `work` may block, and must own what it uses.
  [[nodiscard]] virtual Pending offload(std::function<void()> work,
                                        std::function<void()> on_done) = 0;
};

}  // namespace rouse::certs::acme
