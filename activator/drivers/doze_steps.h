#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "activator/drivers/scale_target.h"
#include "base/net/address.h"
#include "base/non_copyable.h"
#include "config/model/doze.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

namespace rouse::activator {

// A service's `pause` or `resume` steps, as they run against one replica: in order, until one
// fails. They have no time limit of their own. Destroying this ends the step that is under way.
class DozeSteps : NonCopyable {
 public:
  struct Order {
    std::vector<config::Doze::Step> steps;
    std::shared_ptr<const config::Service> settings;
    Replica replica;
    std::optional<SocketAddress> address;  // Unset if none is known, which fails a `post`.
    config::Protocol protocol = config::Protocol::http1;
    ScaleTarget* target = nullptr;  // Only for as long as the steps are being started.
  };

  struct Outcome {
    std::optional<Failure> failure;  // "POST /sleep answered 404".
    // The very first step was refused, so the backend is most likely as it was.
    bool untouched = false;
    bool open_ended = false;  // The step that failed may yet take effect.
  };

  // `on_done` comes once, perhaps at once, and only schedules work.
  using Start =
      std::function<std::unique_ptr<DozeSteps>(Order, std::function<void(Outcome)> on_done)>;

  virtual ~DozeSteps() = default;
};

}  // namespace rouse::activator
