#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "config/model/private_port.h"

namespace rouse::config::ports {

// With the longest names, this many fill a ConfigMap.
inline constexpr size_t most_numbers = 5000;

using Numbers = std::set<uint16_t>;

// What a number is given to. A Service that is made again has another uid, and so other numbers.
struct PortKey {
  std::string namespace_name;
  std::string service_uid;
  std::string port_name;

  static PortKey of(const PrivatePort& port) {
    return {port.service.namespace_name, port.service_uid, port.port_name};
  }
  auto operator<=>(const PortKey&) const = default;
};

struct Assignment {
  enum class State : uint8_t {
    current,
    replaced,  // Its port has a newer number, but a slice still lists this one.
    released,  // It rests, since a node may not have heard that no slice lists it any more.
  };

  PortKey port;
  State state = State::current;
  std::chrono::sys_seconds released_at{};

  bool operator==(const Assignment&) const = default;
};

// One running rouse, as it describes itself.
struct Replica {
  enum class Stage : uint8_t {
    serving,
    leaving,  // It is listed only where no other can be.
    closing,  // It is listed nowhere.
  };

  std::string id;        // Another each time that it joins.
  SocketAddress beacon;  // With the address that slices list.
  Stage stage = Stage::serving;
  Numbers listening;  // It has their sockets and their routes.
  Numbers taken;      // By another socket at its address.

  bool operator==(const Replica&) const = default;
};

// What the replicas of one installation agree on. Any of them may change it, but only the version
// that it has read, so they need no leader for that.
struct Record {
  using Texts = std::map<std::string, std::string>;

  std::map<uint16_t, Assignment> numbers;
  uint16_t last_given = 0;
  std::vector<Replica> replicas;  // In the order in which they joined.

  // From a ConfigMap's data. A damaged line is left out. Unset if a later release has written it.
  static std::optional<Record> read(const Texts& data);
  [[nodiscard]] Texts write() const;

  [[nodiscard]] const Replica* find(const std::string& id) const;
  // The one that gives out numbers and writes the slices. Null if there are no replicas.
  [[nodiscard]] const Replica* writer() const;

  bool operator==(const Record&) const = default;
};

}  // namespace rouse::config::ports
