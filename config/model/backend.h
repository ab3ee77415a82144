#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/text/shared_text.h"
#include "base/time/time.h"
#include "config/model/contents.h"

namespace rouse::config {

struct BackendTls {
  std::optional<std::filesystem::path> ca;  // Unset: the system's authorities.
  Contents ca_secret;                       // In place of `ca`, for an annotation.
  bool verify = true;
  std::optional<std::string> server_name;

  // Only a BackendTLSPolicy sets the rest.
  std::vector<SharedText> more_authorities;  // Beside those of `ca_secret`.
  // If there are any, the certificate must have one of them, and `server_name` is only the SNI.
  std::vector<std::string> dns_names;
  std::vector<std::string> uris;

  bool operator==(const BackendTls&) const = default;
};

struct ServiceTimeouts {
  Duration connect = 5s;
  Duration first_byte = 5min;
  Duration stream_idle = 1h;
  Duration backend_keepalive = 1s;

  bool operator==(const ServiceTimeouts&) const = default;
};

}  // namespace rouse::config
