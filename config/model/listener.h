#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"

namespace rouse::config {

struct Certificate {
  std::filesystem::path cert;  // The certificate, and then its chain.
  std::filesystem::path key;

  bool operator==(const Certificate&) const = default;
};

struct Acme {
  std::optional<std::string> email;
  std::string directory = "https://acme-v02.api.letsencrypt.org/directory";
  std::optional<std::filesystem::path> ca;  // That the directory's own certificate is checked by.

  bool operator==(const Acme&) const = default;
};

struct ListenerTls {
  std::vector<Certificate> certificates;  // If there are none, the local CA issues them.
  std::optional<Acme> acme;               // For the hosts of routes that those are not for.

  bool operator==(const ListenerTls&) const = default;
};

struct Listener {
  HostPort address{.host = "127.0.0.1", .port = 8080};  // Port 0 takes any free port.
  std::optional<std::string> health_path;               // As normalize_path() gives it.
  bool proxy_protocol = false;
  std::optional<ListenerTls> tls;
  std::optional<std::string> tcp;  // The service that every connection is a tunnel to.
  // No setting gives these. Each is the name of the private port that this listens on.
  std::string private_port;  // An intercepted Service's, whose callers are pods.
  std::string gateway_port;  // A Gateway's, which is as public as a listener of the file.

  bool operator==(const Listener&) const = default;
};

}  // namespace rouse::config
