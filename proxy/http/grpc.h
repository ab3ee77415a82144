#pragma once

#include <optional>

#include "base/time/time.h"
#include "proxy/http/head.h"

// The little that a proxy must know of gRPC.
namespace rouse::proxy {

bool is_grpc(const Head& request);

// How long the caller said that it would wait, from when it sent the request.
std::optional<Duration> grpc_timeout(const Head& request);
void set_grpc_timeout(Head& request, Duration timeout);

}  // namespace rouse::proxy
