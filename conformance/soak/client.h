#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/net/address.h"
#include "conformance/soak/ledger.h"
#include "conformance/support/harness/certificates.h"

namespace rouse::conformance {

// The ways into rouse: its own listeners, intercepted Services, and a Gateway.
enum class Door : uint8_t { listeners, intercepted, gateway };

struct Addresses {
  SocketAddress http;
  SocketAddress https;
  SocketAddress tcp;
};

using Doors = std::map<Door, Addresses>;

// Clients of every protocol, which make one call after another until their threads are stopped.
std::vector<std::jthread> start_clients(const Doors& doors, const Certificates& certificates,
                                        Ledger& ledger, uint32_t seed);

// Every kind of call that they make, in the table's order.
std::vector<std::string> kinds_of_call(const Doors& doors);

}  // namespace rouse::conformance
