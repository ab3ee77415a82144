#pragma once

#include <cstdint>

#include "kube/objects.h"

namespace rouse::config {

enum class PortKind : uint8_t { unknown, http1, http2, tls };

// What a Service's port says of itself: by its appProtocol, or else by its name as Istio reads it,
// PROTOCOL[-SUFFIX].
PortKind kind_of_port(const kube::Port& port);

inline bool is_http(PortKind kind) { return kind == PortKind::http1 || kind == PortKind::http2; }

}  // namespace rouse::config
