#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "activator/gate/gate.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/stream.h"
#include "proxy/routing/route_table.h"

namespace rouse::proxy {

// Where one worker's requests go. It is replaced whole, never changed.
struct Router {
  std::shared_ptr<const RouteTable> table;
  std::vector<activator::Gate*> gates;  // In the order of the table's services: by name.
  std::optional<uint16_t> https_port;
  const std::atomic<bool>* ready = nullptr;

  struct Forward {
    activator::Gate* gate;
    // The start of the path that the backend is not to see.
    std::string_view stripped_prefix;
    const config::Quiet* quiet_rule = nullptr;  // Among the gate's settings.
  };

  // Also gives the request its forwarding fields.
  [[nodiscard]] std::variant<Forward, LocalReply> route(Head& request,
                                                        const ClientInfo& client_info) const;

 private:
  [[nodiscard]] std::variant<Forward, LocalReply> route_tunnel(const Head& request,
                                                               const ClientInfo& client_info) const;
  [[nodiscard]] LocalReply redirect(const Head& request) const;
};

// Removes as many segments from the target as `prefix` has, and tells the backend of them.
void strip_prefix(Head& request, std::string_view prefix);

}  // namespace rouse::proxy
