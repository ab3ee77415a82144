#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "activator/activator.h"
#include "app/admin/local_users.h"
#include "app/admin/service_list.h"
#include "app/admin/status_json.h"
#include "base/event/lifeline.h"

namespace rouse::app {

// /v1/services and all below it, for a request that has been let in.
class ServiceApi {
 public:
  using FindRoutes = std::function<std::vector<InboundRoute>(const std::string& service)>;

  ServiceApi(Loop& control, activator::Activator& activator)
      : control_(control), activator_(activator) {}

  static bool serves(std::string_view path);
  static bool asks_for_output(std::string_view path);
  void show_routes(FindRoutes find) { find_routes_ = std::move(find); }
  void answer(const proxy::Head& request, const Ip& client, const Requester& requester,
              const Reply& reply);

 private:
  // What a service's timeline says of an order.
  struct Order {
    std::string subject;
    std::string text;
    std::string by;
  };

  void list(const proxy::Head& request, BackendOutput output, const Reply& reply);
  void read(const std::string& name, const proxy::Head& request, BackendOutput output,
            const Reply& reply);
  void show(const std::string& name, BackendOutput output, const Reply& reply);
  // For a Service or an Environment.
  template <typename Subject>
  void wake_or_sleep(Subject& subject, const proxy::Head& request, const Ip& client,
                     const Requester& requester, const Reply& reply);
  void record(const Order& order, const std::string& refusal = "");
  activator::OnOrderDone show_when_done(const Order& order, const Reply& reply);

  Loop& control_;
  activator::Activator& activator_;
  std::map<std::pair<BackendOutput, Detail>, ServiceList> lists_;
  FindRoutes find_routes_;
  Lifeline lifeline_;
};

}  // namespace rouse::app
