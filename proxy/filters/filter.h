#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"

namespace rouse::proxy {

// One option of a route. Its request phase comes before the wake, so a request that it refuses
// wakes nothing. It is immutable, and all workers share it.
class Filter : NonCopyable {
 public:
  struct Continue {};

  // Work that the request waits for, and that keeps its own time. Destroying it cancels it.
  class Wait : NonCopyable {
   public:
    virtual ~Wait() = default;
  };

  class Resumer {
   public:
    // Ends a Wait, once, and not from inside on_request(). Without a reply, the request continues.
    virtual void resume(std::optional<LocalReply> reply) = 0;

   protected:
    ~Resumer() = default;
  };

  using Verdict = std::variant<Continue, LocalReply, std::unique_ptr<Wait>>;

  virtual ~Filter() = default;

  virtual Verdict on_request(Request& request, Resumer& resumer) const = 0;
  // For the final head of a backend's response, and of rouse's own.
  virtual void on_response(const Request& /*request*/, Head& /*response*/) const {}
};

using Filters = std::vector<std::unique_ptr<const Filter>>;

}  // namespace rouse::proxy
