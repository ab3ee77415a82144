#pragma once

#include <memory>
#include <string>

#include "proxy/http/request.h"
#include "proxy/upstream/endpoint_pools.h"

namespace rouse::proxy {

// NTLM and Negotiate authenticate a connection, not a request: the backend takes whatever comes on
// it later for the same user's. So such connections belong to one client's connection, and all of
// its requests to that service go on them.
struct Login {
  Login(EndpointPools& pools, std::string its_backend)
      : connections(pools), backend(std::move(its_backend)) {}

  // The one that this client has with the service, if any.
  static std::shared_ptr<Login> find(const Request& request, const std::string& service);
  static bool is_begun_by(const Head& request);
  // In place of any that it had.
  static void remember(const Request& request, const std::string& service,
                       std::shared_ptr<Login> login);

  EndpointPools::PrivatePool connections;
  std::string backend;  // Its id.
};

}  // namespace rouse::proxy
