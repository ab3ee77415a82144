#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"
#include "config/gateway/objects/object.h"
#include "kube/events.h"

namespace rouse::config::gateway {

// The whole status that an object should have, and does not.
struct StatusUpdate {
  Kind kind = Kind::gateway;
  kube::Reference object;
  std::string version;  // That it was worked out for.
  Status status;

  // Nothing if the object has `own` already. That holds only what `controller` has to say, without
  // generations or times. What others have written stays, in its order.
  static std::optional<StatusUpdate> of(const Object& present, Status own,
                                        std::string_view controller);

  // A merge patch for the status subresource, which fails if the object has changed.
  [[nodiscard]] std::string patch(WallTime now) const;
  bool operator==(const StatusUpdate&) const = default;
};

}  // namespace rouse::config::gateway
