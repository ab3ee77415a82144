#pragma once

#include <string>
#include <string_view>

#include "activator/activator.h"
#include "app/admin/service_list.h"
#include "app/admin/status_json.h"
#include "base/event/lifeline.h"

namespace rouse::app {

// /v1/services and all below it, for a request that has been let in.
class ServiceApi {
 public:
  ServiceApi(Loop& control, activator::Activator& activator)
      : control_(control),
        activator_(activator),
        full_list_(control, activator, BackendOutput::shown),
        public_list_(control, activator, BackendOutput::withheld) {}

  static bool serves(std::string_view path);
  static bool asks_for_output(std::string_view path);
  void answer(const proxy::Head& request, const Ip& client, BackendOutput output,
              const Reply& reply);

 private:
  void show(const std::string& name, BackendOutput output, const Reply& reply);
  // For a Service or an Environment.
  template <typename Subject>
  void wake_or_sleep(Subject& subject, const proxy::Head& request, const Ip& client,
                     const Reply& reply);
  activator::OnOrderDone show_when_done(const std::string& name, const Reply& reply);

  Loop& control_;
  activator::Activator& activator_;
  ServiceList full_list_;
  ServiceList public_list_;
  Lifeline lifeline_;
};

}  // namespace rouse::app
