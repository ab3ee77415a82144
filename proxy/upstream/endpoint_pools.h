#pragma once

#include <list>
#include <memory>

#include "activator/gate/balancer.h"
#include "config/model/protocol.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy {

// One worker's connections to one backend: a pool that all clients share, and one for each login.
class EndpointPools final : public activator::Backend::Connections {
  using Pools = std::list<std::unique_ptr<BackendPool>>;

 public:
  // Its connections close when it goes, or when the backend does.
  class PrivatePool : rouse::NonCopyable {
   public:
    explicit PrivatePool(EndpointPools& owner);
    ~PrivatePool();

    [[nodiscard]] bool is_of(const EndpointPools& owner) const {
      return list_.lock() == owner.private_;
    }
    // Only while the backend has a request.
    [[nodiscard]] BackendPool& pool() const { return **place_; }

   private:
    std::weak_ptr<Pools> list_;
    Pools::iterator place_;
  };

  EndpointPools(Dialer dialer, config::Protocol protocol);

  [[nodiscard]] BackendPool& shared() const { return *shared_; }
  // The same, in HTTP/2 whatever the backend is taken to speak.
  BackendPool& shared_http2();

 private:
  Dialer dialer_;
  config::Protocol protocol_;
  std::unique_ptr<BackendPool> shared_;
  std::unique_ptr<BackendPool> http2_;
  std::shared_ptr<Pools> private_ = std::make_shared<Pools>();
};

}  // namespace rouse::proxy
