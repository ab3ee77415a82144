#include "proxy/upstream/endpoint_pools.h"

#include "proxy/http1/pool.h"
#include "proxy/http2/backend_connection.h"

namespace rouse::proxy {
namespace {

// A login takes several round trips to the client, and each new connection needs another.
constexpr Duration shortest_login_keepalive = 75s;

std::unique_ptr<BackendPool> make_pool(const Dialer& dialer, config::Protocol protocol,
                                       http1::Pool::Access access) {
  if (protocol == config::Protocol::http2) {
    return std::make_unique<http2::Pool>(dialer, access);
  }
  return std::make_unique<http1::Pool>(dialer, access);
}

}  // namespace

EndpointPools::EndpointPools(Dialer dialer, config::Protocol protocol)
    : dialer_(std::move(dialer)),
      protocol_(protocol),
      shared_(make_pool(dialer_, protocol, http1::Pool::Access::shared)) {}

BackendPool& EndpointPools::shared_http2() {
  if (protocol_ != config::Protocol::http2 && !http2_) {
    http2_ = make_pool(dialer_, config::Protocol::http2, http1::Pool::Access::shared);
  }
  return http2_ ? *http2_ : *shared_;
}

EndpointPools::PrivatePool::PrivatePool(EndpointPools& owner) : list_(owner.private_) {
  Dialer dialer = owner.dialer_;
  Duration& keepalive = dialer.timeouts.backend_keepalive;
  keepalive = std::max(keepalive, shortest_login_keepalive);
  place_ = owner.private_->insert(
      owner.private_->end(),
      make_pool(dialer, owner.protocol_, http1::Pool::Access::private_login));
}

EndpointPools::PrivatePool::~PrivatePool() {
  if (const auto list = list_.lock()) {
    list->erase(place_);
  }
}

}  // namespace rouse::proxy
