#pragma once

#include <optional>
#include <string>

#include "config/model.h"
#include "proxy/head.h"
#include "proxy/local_response.h"

namespace rouse::app {

// Who may use /v1.
class AdminAccess {
 public:
  // Throws std::runtime_error if the token file cannot be read or is empty.
  explicit AdminAccess(const config::Admin& settings);

  void set_address(const Ip& ip) { on_loopback_ = ip.is_loopback(); }

  // The answer for a request that may not.
  [[nodiscard]] std::optional<proxy::LocalResponse> refusal(const proxy::Head& request) const;

 private:
  std::optional<std::string> token_;
  bool on_loopback_ = false;
};

}  // namespace rouse::app
