#pragma once

#include <memory>
#include <optional>

#include "base/memory/pooled.h"
#include "proxy/filters/dispatch/dispatch.h"
#include "proxy/routing/route.h"

namespace rouse::proxy {

// One request's way through the filters of its route.
class FilterRun final : public Pooled, Filter::Context, NonCopyable {
 public:
  class Handler {
   public:
    // The request has passed them all, or one has replied.
    virtual void on_filtered(std::optional<LocalReply> reply) = 0;

   protected:
    ~Handler() = default;
  };

  FilterRun(const Route& route, Request& request, WorkerLocals& worker, Handler& handler);
  ~FilterRun() { end(); }

  // Before proceed(): takes over what the `auth` of another run, which must outlive it, has left
  // for later.
  void follow(FilterRun& earlier);
  // The handler hears of the outcome now or later.
  void proceed();
  // After a reply: refunds the filters before the one that has replied.
  void refund();
  // Returns what the body must pass through, if anything.
  std::unique_ptr<BodyEncoder> filter_response(Head& response);
  // The request has ended.
  void end();

  Dispatch& dispatch() override { return dispatch_; }

 private:
  // Filter::Context
  void resume(std::optional<LocalReply> reply) override;
  [[nodiscard]] const config::Route& route() const override { return route_->route; }
  [[nodiscard]] WorkerLocals& worker() const override { return worker_; }
  Fields& response_fields() override { return response_fields_; }
  void encode_body(std::unique_ptr<BodyEncoder> encoder) override { encoder_ = std::move(encoder); }

  std::shared_ptr<const Route> route_;
  Request& request_;
  WorkerLocals& worker_;
  Handler& handler_;
  size_t next_ = 0;
  Dispatch dispatch_;
  Fields response_fields_;
  std::unique_ptr<BodyEncoder> encoder_;
  std::unique_ptr<Filter::Wait> wait_;
  std::unique_ptr<Filter::Wait> ended_wait_;  // Its callback may still be running.
};

}  // namespace rouse::proxy
