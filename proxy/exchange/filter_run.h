#pragma once

#include <memory>
#include <optional>

#include "base/memory/pooled.h"
#include "proxy/routing/route.h"

namespace rouse::proxy {

// One request's way through the filters of its route.
class FilterRun final : public Pooled, Filter::Resumer, NonCopyable {
 public:
  class Handler {
   public:
    // The request has passed them all, or one has replied.
    virtual void on_filtered(const Route& route, std::optional<LocalReply> reply) = 0;

   protected:
    ~Handler() = default;
  };

  FilterRun(Request& request, Handler& handler) : request_(request), handler_(handler) {}
  virtual ~FilterRun() = default;

  // The handler hears of the outcome now or later.
  void start(const Route& route);
  void cancel() { wait_.reset(); }
  void filter_response(Head& response) const;

 private:
  void resume(std::optional<LocalReply> reply) override;
  void proceed();

  Request& request_;
  Handler& handler_;
  std::shared_ptr<const Route> route_;
  size_t next_ = 0;
  std::unique_ptr<Filter::Wait> wait_;
  std::unique_ptr<Filter::Wait> ended_wait_;  // Its callback may still be running.
};

}  // namespace rouse::proxy
