#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/net/address.h"
#include "base/time/time.h"

namespace rouse::activator {

// Decides who may connect to a private port. Any thread may ask.
class CallerCheck {
 public:
  enum class Standing : uint8_t {
    unknown,  // It may become known in a moment, as a pod's address does after the pod has started.
    refused,
    admitted,
    member,  // Admitted, and of the environment that the port's namespace is, or may become.
  };

  struct Verdict {
    Standing standing = Standing::unknown;
    std::string reason;  // Why it is not admitted.
    Duration timeout{};  // After which a caller that is still unknown is refused.
  };

  // The port is given by both its name and its number.
  [[nodiscard]] virtual Verdict judge(std::string_view private_port, uint16_t number,
                                      const Ip& caller) const = 0;
  // Whether it is the address of an intercepted Service, which rouse itself must not call. A node
  // sends such a call back under its own address, so judge() could not tell.
  [[nodiscard]] virtual bool intercepts(const Ip& address) const = 0;
  // The connection has been closed for that reason.
  virtual void note_refusal(std::string_view private_port, const Ip& caller,
                            std::string_view reason) = 0;

 protected:
  ~CallerCheck() = default;
};

}  // namespace rouse::activator
