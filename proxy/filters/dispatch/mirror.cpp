#include "proxy/filters/dispatch/mirror.h"

#include <algorithm>

#include "proxy/filters/dispatch/dice.h"
#include "proxy/filters/dispatch/dispatch.h"

namespace rouse::proxy {

MirrorSample::MirrorSample(const config::Mirror& mirror)
    : service_(mirror.service), share_(std::clamp(mirror.percent / 100, 0.0, 1.0)) {}

Filter::Verdict MirrorSample::on_request(Request& request, Context& context) const {
  if (request.head.upgrade.empty() && context.worker().get<Dice>().chance(share_)) {
    context.dispatch().mirrors.emplace_back(service_);
  }
  return Continue{};
}

}  // namespace rouse::proxy
