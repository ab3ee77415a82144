#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/memory/pooled.h"
#include "config/model/route.h"
#include "proxy/filters/body_encoder.h"
#include "proxy/filters/worker_locals.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"

namespace rouse::proxy {

struct Dispatch;

// One option of a route. Its request phase comes before the wake, so a request that it refuses
// wakes nothing. All workers share it, so whatever it changes in itself must be safe for threads,
// and any of them may be the one to destroy it.
class Filter : NonCopyable {
 public:
  struct Continue {};

  // Work that the request waits for, and that keeps its own time. Destroying it cancels it.
  class Wait : NonCopyable {
   public:
    virtual ~Wait() = default;
  };

  // What a filter keeps for one request. It is destroyed when the request ends.
  class State : public Pooled, NonCopyable {
   public:
    virtual ~State() = default;
  };

  // One request's run through its filters. It outlives the request's Wait and States, and so do
  // the Request and the filters.
  class Context {
   public:
    // Ends a Wait, once, and not from inside on_request(). Without a reply, the request continues.
    // It may have ended by the time that this returns, but the Wait is destroyed only later.
    virtual void resume(std::optional<LocalReply> reply) = 0;

    // The route that has matched.
    [[nodiscard]] virtual const config::Route& route() const = 0;

    [[nodiscard]] virtual WorkerLocals& worker() const = 0;
    [[nodiscard]] Loop& loop() const { return worker().loop(); }

    // Makes the request's State of that type, and finds it again. Null if none has been made.
    template <typename Kept, typename... Args>
    Kept& keep(Args&&... args) {
      auto state = std::make_unique<Kept>(std::forward<Args>(args)...);
      Kept& made = *state;
      states_.push_back(std::move(state));
      return made;
    }
    template <typename Kept>
    [[nodiscard]] Kept* kept() const {
      for (const auto& state : states_) {
        if (auto* found = dynamic_cast<Kept*>(state.get())) {
          return found;
        }
      }
      return nullptr;
    }

    // In the request phase: fields, such as Set-Cookie, to add to whatever response it gets.
    virtual Fields& response_fields() = 0;
    // In the request phase: what becomes of the request once it has passed every filter.
    virtual Dispatch& dispatch() = 0;
    // In on_response(), for a response that has a body: sends that through `encoder`. The head
    // loses its length.
    virtual void encode_body(std::unique_ptr<BodyEncoder> encoder) = 0;

   protected:
    ~Context() = default;

    void drop_states() { states_.clear(); }

   private:
    std::vector<std::unique_ptr<State>, PoolAllocator<std::unique_ptr<State>>> states_;
  };

  using Verdict = std::variant<Continue, LocalReply, std::unique_ptr<Wait>>;

  virtual ~Filter() = default;

  virtual Verdict on_request(Request& /*request*/, Context& /*context*/) const {
    return Continue{};
  }
  // The request has passed it, but has turned out not to be for its route.
  virtual void refund(const Request& /*request*/) const {}
  // For the final head of a backend's response, a 101 included, and for that of rouse's own. It
  // comes in the reverse order, and also to the filters that the request never reached.
  virtual void on_response(const Request& /*request*/, Head& /*response*/,
                           Context& /*context*/) const {}
  // A TCP or TLS tunnel has a client, but no message. It meets only these, and only on_request().
  [[nodiscard]] virtual bool applies_to_tunnels() const { return false; }
};

using Filters = std::vector<std::shared_ptr<const Filter>>;

}  // namespace rouse::proxy
