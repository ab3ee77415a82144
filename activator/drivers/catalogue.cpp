#include "activator/drivers/catalogue.h"

#include <variant>

#include "activator/drivers/commands/commands.h"
#include "activator/drivers/kubernetes/kubernetes.h"
#include "activator/drivers/process/process.h"
#include "activator/drivers/static/static.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// One line for each driver. The compiler finds a missing one.
struct Opener {
  const config::Service& service;
  const DriverContext& in;

  using Source = std::shared_ptr<EndpointSource>;
  Source operator()(const config::Static& /*kind*/) const { return open_static(in.loop, service); }
  Source operator()(const config::Process& /*kind*/) const {
    return open_process(in.loop, service);
  }
  Source operator()(const config::Commands& /*kind*/) const {
    return open_commands(in.loop, in.http, service);
  }
  Source operator()(const config::Kubernetes& /*kind*/) const {
    return open_kubernetes(*in.cluster, service);
  }
};

}  // namespace

std::shared_ptr<EndpointSource> open_source(const config::Service& service,
                                            const DriverContext& context) {
  return std::visit(Opener{service, context}, service.driver);
}

// A process runs only if rouse starts it. But its driver keeps a fixed port from other services,
// and looks for orphans that still have room in a pool.
bool needs_driver_at_rest(const config::Service& service) {
  const auto* process = std::get_if<config::Process>(&service.driver);
  return process == nullptr || process->port || service.pool;
}

}  // namespace rouse::activator
