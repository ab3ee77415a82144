#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rouse::config {

// A request that meets all of this neither wakes a service nor keeps it awake.
struct Quiet {
  enum class WebSocket : uint8_t { no, yes, idle };

  std::optional<std::string> path;  // As in a Route.
  bool exact = false;
  std::optional<std::string> user_agent;  // In lower case.
  std::vector<std::string> methods{"GET", "HEAD"};
  WebSocket websocket = WebSocket::no;
  // The answer while no backend is ready.
  uint16_t status = 200;
  std::string body;
  std::optional<std::string> content_type;

  bool operator==(const Quiet&) const = default;
};

}  // namespace rouse::config
