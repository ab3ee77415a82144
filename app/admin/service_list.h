#pragma once

#include <string>
#include <vector>

#include "activator/activator.h"
#include "app/admin/status_json.h"
#include "base/event/deferred_trim.h"
#include "base/event/lifeline.h"

namespace rouse::app {

// Makes the answer to /v1/services. The control loop also starts wakes, so it looks at a few
// services at a time and writes fewer still, and all who ask during one round share the next.
class ServiceList {
 public:
  ServiceList(Loop& control, activator::Activator& activator, BackendOutput output, Detail detail)
      : control_(control), activator_(activator), output_(output), detail_(detail) {}

  void ask(Reply reply);

 private:
  struct Round {
    std::vector<Reply> replies;
    activator::Look rest;  // Its names are in reverse.
    activator::Sight sight{};
    std::string services = R"({"services": [)";
    std::string environments{};
  };

  void begin_round();
  void look_at_some();
  void write_some();
  void end_round();

  Loop& control_;
  activator::Activator& activator_;
  BackendOutput output_;
  Detail detail_;
  Round round_;
  std::vector<Reply> next_round_;
  DeferredTrim trimmer_{control_};
  Lifeline lifeline_;
};

}  // namespace rouse::app
