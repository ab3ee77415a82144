#include "proxy/routing/doze_paths.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/text/path_readings.h"
#include "base/text/text.h"
#include "config/model/service.h"

namespace rouse::proxy {
namespace {

bool could_reach_step_of(const config::Service& service, const Head& request) {
  if (!service.doze || request.version == Version::tcp) {
    return false;
  }
  std::vector<std::string> kept;
  for (const auto* steps : {&service.doze->pause, &service.doze->resume}) {
    for (const config::Doze::Step& step : *steps) {
      if (const auto* post = std::get_if<config::Doze::Post>(&step)) {
        const std::string_view target = post->target;
        kept.push_back(to_lower(plainest_reading(target.substr(0, target.find('?')))));
      }
    }
  }
  if (kept.empty()) {
    return false;
  }
  const auto readings = readings_of(request.path());
  return !readings || std::ranges::any_of(*readings, [&kept](const std::string& reading) {
    return std::ranges::find(kept, to_lower(plainest_reading(reading))) != kept.end();
  });
}

}  // namespace

bool could_reach_doze_step(const activator::EndpointSnapshot& service, const Head& request) {
  return could_reach_step_of(*service.settings, request) ||
         (service.dozer && service.dozer != service.settings &&
          could_reach_step_of(*service.dozer, request));
}

}  // namespace rouse::proxy
