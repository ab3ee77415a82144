#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "base/memory/block_pool.h"
#include "base/memory/pooled.h"
#include "proxy/exchange/filter_run.h"
#include "proxy/exchange/mirror_call.h"
#include "proxy/exchange/read_ahead.h"
#include "proxy/exchange/route_deadline.h"

namespace rouse::proxy {

class WorkerContext;

// Carries out the options of a request's route. It runs the filters, and then sees to the Dispatch
// that they have made. A request whose route has no options has none.
class Dispatcher final : public Pooled, FilterRun::Handler, NonCopyable {
 public:
  // Any callback may end() it.
  class Handler {
   public:
    // The request may go to its service. `gate` is null if there is none.
    virtual void on_dispatched(activator::Gate* gate) = 0;
    virtual void on_refused(LocalReply reply) = 0;
    // More of the body is wanted, though the RequestBody is full.
    virtual void on_body_wanted() = 0;
    virtual void on_route_timeout(Cut cut) = 0;

   protected:
    ~Handler() = default;
  };

  Dispatcher(WorkerContext& context, const Route& route, Request& request, RequestBody& body,
             Handler& handler);

  // `screened` is null, or as in FilterRun::follow().
  void start(FilterRun* screened);
  void end();

  // The body, before it is counted in the request's record. False if the request is refused for it.
  [[nodiscard]] bool accept_data(std::string_view data);
  // After the data has been held: whether to go on reading, even into a full RequestBody.
  bool reads_ahead() { return read_ahead_ && read_ahead_->reads_on(); }
  void on_body_end();
  // A body that max_body counts has no declared length, and so is never spliced anyway.
  [[nodiscard]] bool allows_splice() const;

  [[nodiscard]] uint32_t preferred_replica() const { return dispatch_.preferred_replica(); }
  // They take the place of the service's timeouts.first_byte.
  [[nodiscard]] bool has_timeouts() const { return deadline_ != nullptr; }
  // An attempt on the backend has begun.
  void on_attempt(const activator::Ticket& ticket, const activator::Backend& backend);
  // It has failed, and the request needs a backend again.
  void on_retry();
  // What is left of the body is dropped, so no mirror must be told of its end.
  void on_backend_done();
  std::unique_ptr<BodyEncoder> filter_response(Head& response);

  // It is looked up anew each time, since a service may be replaced during any wait.
  [[nodiscard]] activator::Gate* find_gate() const;

 private:
  void on_filtered(std::optional<LocalReply> reply) override;

  [[nodiscard]] bool passes_max_body(uint64_t bytes) const {
    return dispatch_.max_body > 0 && bytes > dispatch_.max_body;
  }

  WorkerContext& context_;
  Request& request_;
  RequestBody& body_;
  Handler& handler_;
  FilterRun filters_;
  Dispatch& dispatch_;
  std::unique_ptr<ReadAhead> read_ahead_;
  std::unique_ptr<RouteDeadline> deadline_;
  std::list<MirrorFeed, PoolAllocator<MirrorFeed>> mirrors_;
};

}  // namespace rouse::proxy
