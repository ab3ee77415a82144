#include "app/cli/can_uninstall.h"

#include <algorithm>
#include <map>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "base/text/printable.h"
#include "base/time/backoff.h"

namespace rouse::app {
namespace {

constexpr Duration time_to_hand_back = 2min;

bool is_leaving(const ServiceView& service) { return service.interception == "leaving"; }

std::vector<ServiceView> lasting_dependants(AdminClient& rouse) {
  const Instant deadline = std::chrono::steady_clock::now() + time_to_hand_back;
  for (Backoff waits(100ms, 2s);; std::this_thread::sleep_for(waits.next())) {
    std::vector<ServiceView> services = rouse.services();
    std::erase_if(services, [](const ServiceView& one) { return one.interception.empty(); });
    if (services.empty() || !std::ranges::all_of(services, is_leaving) ||
        std::chrono::steady_clock::now() > deadline) {
      return services;
    }
  }
}

}  // namespace

ExitCode check_uninstall(AdminClient& rouse, std::ostream& out, std::ostream& err) {
  std::map<std::string, std::string> causes;  // By Service, however many ports it has.
  for (const ServiceView& service : lasting_dependants(rouse)) {
    causes.emplace(service.name.substr(0, service.name.find(':')),
                   is_leaving(service) ? "has no ready pod of its own yet: it is " + service.why
                                       : "has rouse/intercept in its selector");
  }
  const std::vector<std::string> of_gateways = rouse.gateway_services();
  if (causes.empty() && of_gateways.empty()) {
    out << "no Service depends on rouse\n";
    return exit_success;
  }
  err << "rouse: these Services would have no endpoint without rouse:\n";
  for (const auto& [name, cause] : causes) {
    err << "  " << printable(name) << ' ' << printable(cause) << '\n';
  }
  for (const std::string& name : of_gateways) {
    err << "  " << printable(name) << " belongs to a Gateway\n";
  }
  if (!causes.empty()) {
    err << "Take rouse/intercept out of each selector, and rouse hands the Service back.\n";
  }
  if (!of_gateways.empty()) {
    err << "Delete each Gateway or give it another controller's class, and its Service goes too.\n";
  }
  return exit_failure;
}

}  // namespace rouse::app
