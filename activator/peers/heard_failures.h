#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "activator/status/status.h"

namespace rouse::activator {

// A failed wake may be known only to the peer that tried it. This keeps each service's last one,
// for when that peer has fallen silent or gone.
class HeardFailures {
 public:
  using IsKnown = std::function<bool(const std::string& service)>;

  explicit HeardFailures(IsKnown is_known) : is_known_(std::move(is_known)) {}

  // `status` is that of all peers that were heard. It gets the failure if it has lost it.
  void sync(Status& status);

 private:
  struct FailedWake {
    Wake wake;
    DatedFailure failure;
  };

  IsKnown is_known_;
  std::map<std::string, FailedWake> wakes_;  // By service.
};

}  // namespace rouse::activator
