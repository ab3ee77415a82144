#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/address.h"
#include "base/log.h"
#include "base/time.h"

// The validated settings. Each initial value is that setting's default, and every path is absolute.
namespace rouse::config {

struct Certificate {
  std::filesystem::path cert;  // The certificate, and then its chain.
  std::filesystem::path key;

  bool operator==(const Certificate&) const = default;
};

struct ListenerTls {
  std::vector<Certificate> certificates;  // Empty: the local CA issues them.

  bool operator==(const ListenerTls&) const = default;
};

struct Listener {
  HostPort address{.host = "127.0.0.1", .port = 8080};  // Port 0 takes any free port.
  std::optional<std::string> health_path;               // As normalize_path() gives it.
  bool proxy_protocol = false;
  std::optional<ListenerTls> tls;
  std::optional<std::string> tcp;  // The service that every connection is a tunnel to.

  bool operator==(const Listener&) const = default;
};

struct Admin {
  HostPort address{.host = "127.0.0.1", .port = 9901};
  std::optional<std::filesystem::path> token_file;

  bool operator==(const Admin&) const = default;
};

struct Logging {
  enum class Access : uint8_t { off, standard_output, file };

  LogLevel level = LogLevel::info;
  LogFormat format = LogFormat::text;
  Access access = Access::off;
  std::filesystem::path access_file;

  bool operator==(const Logging&) const = default;
};

struct Limits {
  std::optional<size_t> connections;  // Unset: as many as the descriptor limit allows.
  size_t header_bytes = size_t{64} << 10;
  size_t held_bytes = size_t{256} << 20;

  bool operator==(const Limits&) const = default;
};

struct Timeouts {
  Duration request_head = 10s;
  Duration client_idle = 75s;
  Duration drain = 30s;
  Duration linger = 0s;

  bool operator==(const Timeouts&) const = default;
};

struct Cluster {
  std::optional<std::filesystem::path> kubeconfig;
  std::optional<std::string> context;

  bool operator==(const Cluster&) const = default;
};

struct Route {
  std::string host;  // Lower case without a final dot: "a.test", "*.a.test", or empty for any.
  std::string path = "/";  // As normalize_path() gives it; a prefix has no final slash but "/".
  bool exact = false;
  std::map<std::string, std::string> headers;  // Names are in lower case, and values trimmed.
  bool passthrough = false;                    // A tunnel for the TLS connections to `host`.

  auto operator<=>(const Route&) const = default;
};

enum class Protocol : uint8_t { http1, http2 };

struct BackendTls {
  std::optional<std::filesystem::path> ca;  // Unset: the system's authorities.
  std::optional<std::string> server_name;

  bool operator==(const BackendTls&) const = default;
};

struct Static {
  std::vector<HostPort> endpoints;

  bool operator==(const Static&) const = default;
};

// A list is run as it is, and a string by `sh -c`.
using Command = std::variant<std::vector<std::string>, std::string>;

struct Process {
  Command command;
  std::map<std::string, std::string> env;
  std::filesystem::path directory;
  std::optional<uint16_t> port;
  Duration stop_timeout = 10s;

  bool operator==(const Process&) const = default;
};

struct Workload {
  std::string resource;  // Lower case: "deployments", "statefulsets", or as the user wrote it.
  std::string group;     // "apps" for those two.
  std::string name;

  bool operator==(const Workload&) const = default;
};

struct Kubernetes {
  std::string namespace_name = "default";
  std::string service;
  std::optional<std::string> port;  // A Service port's name or number.
  std::optional<Workload> workload;

  bool operator==(const Kubernetes&) const = default;
};

using Driver = std::variant<Static, Process, Kubernetes>;

struct Scale {
  unsigned min = 0;
  unsigned wake_to = 1;
  Duration retention = 5min;

  bool operator==(const Scale&) const = default;
};

struct Hold {
  Duration timeout = 10min;
  size_t requests = 10000;

  bool operator==(const Hold&) const = default;
};

struct Ready {
  std::optional<std::string> path;
  bool tcp = false;
  Duration timeout = 10min;
  bool direct = true;

  bool operator==(const Ready&) const = default;
};

struct ServiceTimeouts {
  Duration connect = 5s;
  Duration first_byte = 5min;
  Duration stream_idle = 1h;
  Duration backend_keepalive = 1s;

  bool operator==(const ServiceTimeouts&) const = default;
};

struct Service {
  std::string name;
  std::vector<Route> routes{Route{}};
  std::optional<Protocol> protocol;  // Unset: what the port's appProtocol says, else http1.
  std::optional<BackendTls> tls;
  bool strip_prefix = false;
  bool redirect_https = false;
  Driver driver;
  Scale scale;
  Hold hold;
  Ready ready;
  ServiceTimeouts timeouts;

  // Whether rouse wakes it and puts it to sleep.
  [[nodiscard]] bool scaled() const { return !std::holds_alternative<Static>(driver); }
  // Whether it gets requests, and not only tunnels.
  [[nodiscard]] bool speaks_http() const;
  // The name or IP address that a backend's certificate must have. Unset: the backend's own IP.
  [[nodiscard]] std::optional<std::string> server_name() const;
  bool operator==(const Service&) const = default;
};

struct Config {
  std::optional<unsigned> workers;  // Unset: one for each CPU that rouse may use.
  std::vector<Listener> listeners{Listener{}};
  Admin admin;
  Logging log;
  std::vector<Cidr> trusted_proxies;
  Limits limits;
  Timeouts timeouts;
  Cluster cluster;
  std::vector<Service> services;  // By name.

  bool operator==(const Config&) const = default;
};

}  // namespace rouse::config
