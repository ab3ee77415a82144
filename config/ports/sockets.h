#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/time/time.h"
#include "config/model/private_port.h"
#include "config/ports/record.h"

namespace rouse::config::ports {

// How long a port goes on accepting after the last slice has stopped listing it.
inline constexpr Duration port_linger = 10s;

// This replica's listening sockets: one for each number whose port it can route.
class Sockets {
 public:
  struct Open {
    PrivatePort port;
    std::shared_ptr<const Descriptor> socket;
    Instant closes = end_of_time;
  };

  struct Failure {
    PrivatePort port;
    std::string message;
    bool taken = false;  // Another number would do.
    Instant retry;
  };

  Sockets(const Ip& address, size_t most) : address_(address), most_(most) {}

  // Tells whether open() has changed.
  bool sync(const Record& record, const std::vector<PrivatePort>& ports, Instant now);
  void stop_opening() { opening_ = false; }

  [[nodiscard]] const std::map<uint16_t, Open>& open() const { return open_; }
  [[nodiscard]] const std::map<uint16_t, Failure>& failures() const { return failures_; }
  // When sync() has something to do by itself.
  [[nodiscard]] Instant next_deadline() const;

 private:
  using Routed = std::map<PortKey, const PrivatePort*>;

  bool review_open(const Record& record, const Routed& routed, Instant now);
  bool bind(uint16_t number, const PrivatePort& port, Instant now);

  Ip address_;
  size_t most_;
  bool opening_ = true;
  std::map<uint16_t, Open> open_;
  std::map<uint16_t, Failure> failures_;
};

}  // namespace rouse::config::ports
