#pragma once

#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "base/net/address.h"
#include "conformance/soak/ledger.h"
#include "conformance/support/harness/certificates.h"

namespace rouse::conformance {

// Where rouse listens.
struct Addresses {
  SocketAddress http;
  SocketAddress https;
  SocketAddress tcp;
};

// Clients of every protocol, which make one call after another until their threads are stopped.
std::vector<std::jthread> start_clients(const Addresses& addresses,
                                        const Certificates& certificates, Ledger& ledger,
                                        uint32_t seed);

// Every kind of call that they make, in the table's order.
std::vector<std::string> kinds_of_call();

}  // namespace rouse::conformance
