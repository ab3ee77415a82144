#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

#include "config/model/awake_hours.h"
#include "config/model/cluster.h"
#include "config/model/driver.h"
#include "config/model/hold.h"
#include "config/model/logging.h"
#include "config/model/quiet.h"

// How single values are written. Each format has parse(), which throws BadValue, and print(),
// whose result parses to the same value.
namespace rouse::config::format {

class BadValue : public std::runtime_error {
 public:
  explicit BadValue(const std::string& message) : std::runtime_error(message) {}
  // The complaint goes on from the quoted text: "is not a port".
  BadValue(std::string_view text, std::string_view complaint);
};

struct Boolean {
  static bool matches(std::string_view text);
  static bool parse(std::string_view text);
  static std::string print(bool value) { return value ? "true" : "false"; }
};

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most);

template <typename Integer>
struct Count {
  Integer least;
  Integer most;

  [[nodiscard]] Integer parse(std::string_view text) const {
    return static_cast<Integer>(parse_count(text, least, most));
  }
  static std::string print(Integer value) { return std::to_string(value); }
};

inline constexpr Count<uint16_t> port_number{.least = 1, .most = 65535};
inline constexpr Count<unsigned> backend_count{.least = 0, .most = 10'000};

struct Number {
  double least = 0;
  double most = 0;

  [[nodiscard]] double parse(std::string_view text) const;
  static std::string print(double value);
};

// As Kubernetes writes CPU: "200m" or "1.5".
struct Cores {
  static double parse(std::string_view text);
  static std::string print(double value);
};

// From 0% to below 100%.
struct Percent {
  static double parse(std::string_view text);
  static std::string print(double value);
};

// Of a resource, as Kubernetes writes it: "1", "500m" or "24Gi".
struct Amount {
  static double parse(std::string_view text);
  static std::string print(double value) { return Number::print(value); }
};

struct Bytes {
  size_t least;
  size_t most;

  [[nodiscard]] size_t parse(std::string_view text) const;
  static std::string print(size_t value);
};

// A duration, which may be 0 or "never".
struct Time {
  static Duration parse(std::string_view text);
  static std::string print(Duration value);
};

// A time limit, which nothing could meet if it were 0.
struct Timeout : Time {
  static Duration parse(std::string_view text);
};

struct TimeWithin {
  Duration least;
  Duration most;

  [[nodiscard]] Duration parse(std::string_view text) const;
  static std::string print(Duration value) { return Time::print(value); }
};

// The index of `text` among `words`, in any letter case.
size_t parse_word(std::string_view text, std::span<const std::string_view> words);

// An enumerator, by a list of their names in order.
template <typename Enum>
struct Choice {
  std::span<const std::string_view> words;

  [[nodiscard]] Enum parse(std::string_view text) const {
    return static_cast<Enum>(parse_word(text, words));
  }
  [[nodiscard]] std::string print(Enum value) const {
    return std::string(words[static_cast<size_t>(value)]);
  }
};

// Anything that a system call can take, even nothing.
struct Text {
  static std::string parse(std::string_view text);
  static std::string print(const std::string& value) { return value; }
};

struct NonBlank : Text {
  static std::string parse(std::string_view text);
};

// Text that is compared in any letter case.
struct Keyword : Text {
  static std::string parse(std::string_view text);
};

struct FilePath {
  std::filesystem::path folder;

  [[nodiscard]] std::filesystem::path parse(std::string_view text) const;
  static std::string print(const std::filesystem::path& value) { return value.string(); }
};

struct AccessLog {
  using Value = std::tuple<Logging::Access, std::filesystem::path>;

  FilePath file;

  [[nodiscard]] Value parse(std::string_view text) const;
  static std::string print(const Value& value);
};

// A number of backends, "last" or "auto".
struct WakeSize {
  using Value = std::tuple<std::optional<unsigned>, bool>;  // As in Scale.
  static constexpr Count<unsigned> count{.least = 1, .most = backend_count.most};

  static Value parse(std::string_view text);
  static std::string print(const Value& value);
};

// A boolean or a file.
struct WaitingPage {
  FilePath file;

  [[nodiscard]] Page parse(std::string_view text) const;
  static std::string print(const Page& value);
};

// A boolean or "idle".
struct WebSocketMode {
  static Quiet::WebSocket parse(std::string_view text);
  static std::string print(Quiet::WebSocket value);
};

// Of a response.
struct Body : Text {
  static std::string parse(std::string_view text);
};

// These are in calendar.cpp.

// "mon-fri", "sat, sun", or "fri-mon" across the week's end.
struct Days {
  static Weekdays parse(std::string_view text);
  static std::string print(Weekdays value);
};

// From "00:00" to "24:00".
struct TimeOfDay {
  static std::chrono::minutes parse(std::string_view text);
  static std::string print(std::chrono::minutes value);
};

// One that this machine knows, spelt as it does.
struct ZoneName : Text {
  static std::string parse(std::string_view text);
};

// The rest are in names.cpp. They end up in URLs, request heads, logs and environments.

struct ListenAddress {
  static HostPort parse(std::string_view text);
  static std::string print(const HostPort& value) { return value.text(); }
};

// HOST:PORT or unix:PATH.
struct Endpoint {
  FilePath file;

  [[nodiscard]] HostPort parse(std::string_view text) const;
  static std::string print(const HostPort& value) { return value.text(); }
};

// One that asks a process to end: "SIGINT", "int" or "2".
struct StopSignal {
  static int parse(std::string_view text);
  static std::string print(int value);
};

// USER or USER:GROUP, each a name or a number.
struct UserName : Text {
  static std::string parse(std::string_view text);
};

struct AddressRange {
  static Cidr parse(std::string_view text);
  static std::string print(const Cidr& value) { return value.text(); }
};

// One address of this machine, or "${NAME}" for a variable of rouse's environment that holds it.
struct OwnIp {
  static Ip parse(std::string_view text);
  static std::string print(const Ip& value) { return value.text(); }
};

// "20000-29999".
struct Ports {
  static PortRange parse(std::string_view text);
  static std::string print(PortRange value);
};

struct RouteHost : Text {
  static std::string parse(std::string_view text);
};

struct RoutePath : Text {
  static std::string parse(std::string_view text);
};

// The name of a header that routing can see, in lower case.
struct RouteHeader : Text {
  static std::string parse(std::string_view text);
};

struct HeaderValue : Text {
  static std::string parse(std::string_view text);
};

// A DNS name in lower case, or an IP address without brackets.
struct ServerName : Text {
  static std::string parse(std::string_view text);
};

// A path and perhaps a query, fit for a request line.
struct RequestTarget : Text {
  static std::string parse(std::string_view text);
};

struct ServiceName : Text {
  static std::string parse(std::string_view text);
};

// That of a service, or for an Ingress [NAMESPACE/]SERVICE[:PORT].
struct NeedName : Text {
  static std::string parse(std::string_view text);
};

struct PoolName : Text {
  static std::string parse(std::string_view text);
};

struct ResourceName : Text {
  static std::string parse(std::string_view text);
};

// As CUDA_VISIBLE_DEVICES names a card: by its index, or by the UUID of a GPU or of a MIG instance.
struct Device : Text {
  static std::string parse(std::string_view text);
};

// It is compared byte for byte.
struct ModelName : Text {
  static std::string parse(std::string_view text);
};

// A value for Content-Type.
struct MediaType : Text {
  static std::string parse(std::string_view text);
};

// Part of one, in lower case.
struct UserAgent : Text {
  static std::string parse(std::string_view text);
};

// In upper case, with commas between them.
struct Methods {
  static std::vector<std::string> parse(std::string_view text);
  static std::string print(const std::vector<std::string>& value);
};

struct VariableName : Text {
  static std::string parse(std::string_view text);
};

// The name of a namespace or a Service.
struct KubernetesLabel : Text {
  static bool matches(std::string_view text);
  static std::string parse(std::string_view text);
};

// The name of a namespace, or its start and then "*".
struct NamespacePattern : Text {
  static bool covers(std::string_view pattern, std::string_view name);
  static std::string parse(std::string_view text);
};

// The name of most other objects, which may have dots.
struct KubernetesName : Text {
  static std::string parse(std::string_view text);
};

// DOMAIN/PATH, as in a GatewayClass.
struct ControllerName : Text {
  static std::string parse(std::string_view text);
};

// NAMESPACE/NAME of a Service.
struct NamespacedName {
  static ObjectName parse(std::string_view text);
  static std::string print(const ObjectName& value) { return value.text(); }
};

struct MetricName : Text {
  static std::string parse(std::string_view text);
};

struct KubernetesPort : Text {
  static std::string parse(std::string_view text);
};

struct WorkloadName {
  static Workload parse(std::string_view text);
  static std::string print(const Workload& value);
};

}  // namespace rouse::config::format
