#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "proxy/exchange/filter_run.h"
#include "proxy/routing/host_models.h"

namespace rouse::proxy {

// Takes a request through the screens of the models that it could name, one after the other. It
// leaves the request as it was.
class Screening final : FilterRun::Handler, NonCopyable {
 public:
  class Handler {
   public:
    // It may end() the screening.
    virtual void on_screened() = 0;

   protected:
    ~Handler() = default;
  };

  enum class Until : uint8_t { one_is_passed, all_are_tried };

  Screening(Request& request, const ModelOffer& offer, WorkerLocals& worker, Handler& handler)
      : request_(request), offer_(offer), worker_(worker), handler_(handler) {}

  // The handler hears of its end now or later.
  void start(Until until);
  void end();

  [[nodiscard]] bool has_passed_any() const { return !passed_.empty(); }
  [[nodiscard]] bool has_passed(const Route* screen) const;
  // Of the first screen that it has passed.
  [[nodiscard]] std::string_view tenant() const;
  // Of the screens that have replied, the reply that helps the client most. Null if none has.
  [[nodiscard]] const LocalReply* reply() const { return reply_.get(); }
  LocalReply take_reply();
  [[nodiscard]] bool has_ended_by_passing(const Route* screen) const {
    return until_ == Until::one_is_passed && has_passed(screen);
  }
  // If it has so ended, and that screen has `auth`: gives the request what that has made of its
  // fields, and returns the run.
  FilterRun& keep_effects_of_auth();
  // For a reply that comes from no route.
  void filter_response(Head& response);

 private:
  void on_filtered(std::optional<LocalReply> reply) override;

  void proceed();
  const Route* next_screen();

  Request& request_;
  const ModelOffer& offer_;
  WorkerLocals& worker_;
  Handler& handler_;
  size_t next_set_ = 0;
  size_t next_in_set_ = 0;
  const Route* running_ = nullptr;
  Fields other_fields_;  // While `auth` runs, those as sent. Then those that it has made.
  std::vector<std::unique_ptr<FilterRun>, PoolAllocator<std::unique_ptr<FilterRun>>> runs_;
  std::vector<const Route*, PoolAllocator<const Route*>> passed_;
  std::vector<FilterRun*, PoolAllocator<FilterRun*>> refusers_;
  std::unique_ptr<LocalReply> reply_;
  FilterRun* replier_ = nullptr;
  FilterRun* speaker_ = nullptr;  // Its CORS and response headers go with rouse's replies.
  Until until_ = Until::one_is_passed;
  bool proceeding_ = false;
};

}  // namespace rouse::proxy
