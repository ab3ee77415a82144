#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/model.h"

namespace rouse::activator {

// How to ask a backend whether it can serve.
struct Probe {
  enum class Kind : uint8_t {
    connect,  // It accepts a connection.
    get,      // A GET of `path` is answered with 2xx or 3xx.
    head,     // A HEAD of `path` is answered with anything but 502 to 504.
  };

  Kind kind = Kind::head;
  std::string path = "/";
  std::optional<uint16_t> port;      // If not the one that takes requests.
  bool tls = false;                  // Unverified, as the kubelet does it.
  std::vector<std::string> headers;  // "Name: value".

  bool operator==(const Probe&) const = default;
};

// What the service's own settings ask for.
inline Probe probe_for(const config::Service& service) {
  if (service.ready.path) {
    return {.kind = Probe::Kind::get, .path = *service.ready.path};
  }
  const bool speaks_http = !service.ready.tcp && !service.routes.empty();
  return {.kind = speaks_http ? Probe::Kind::head : Probe::Kind::connect};
}

}  // namespace rouse::activator
