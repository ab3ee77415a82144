#pragma once

#include <string>
#include <vector>

#include "activator/activator.h"
#include "app/admin/status_json.h"
#include "base/event/deferred_trim.h"
#include "base/event/lifeline.h"

namespace rouse::app {

// Makes the answer to /v1/services. The control loop also starts wakes, so it is written a few
// services at a time, and all who ask during one round share the next.
class ServiceList {
 public:
  ServiceList(Loop& control, const activator::Activator& activator, BackendOutput output)
      : control_(control), activator_(activator), output_(output) {}

  void ask(Reply reply);

 private:
  void begin_round();
  void write_from(const std::string& service);
  void end_round();

  Loop& control_;
  const activator::Activator& activator_;
  BackendOutput output_;
  std::vector<Reply> this_round_;
  std::vector<Reply> next_round_;
  std::string body_;
  DeferredTrim trimmer_{control_};
  Lifeline lifeline_;
};

}  // namespace rouse::app
