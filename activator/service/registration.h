#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "activator/service/dormant.h"
#include "activator/service/service.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

// One service's place in the registry. It makes the Service when that is first needed, and sees
// through what takes time: settings that replace the service's backends, and its retirement.
class Registration final : Dormant::Owner, NonCopyable {
 public:
  Registration(Service::Settings settings, const Context& context);

  // It is dormant no longer after this.
  Service& service() override;
  // Null while it is dormant.
  [[nodiscard]] Service* active() const { return service_.get(); }

  // None of these ends its dormancy.
  [[nodiscard]] Gates& gates() const { return service_ ? service_->gates() : dormant_->gates(); }
  [[nodiscard]] const OutputHistory* output() const {
    return service_ ? service_->output() : dormant_->output();
  }
  [[nodiscard]] bool synced() const;
  [[nodiscard]] bool delays_exit() const;
  void inspect(Audience audience, std::function<void(Status)> callback) const;
  // Calls Context::on_news.
  void announce() const;

  // With the same name. If its backends must be replaced for them, the service keeps its former
  // settings until those have gone.
  void configure(Service::Settings settings);
  // For a service that no request can reach any more. It calls back when it may be destroyed.
  void retire(std::function<void()> on_done);
  // Calls off its retirement, unless it is too late for that.
  [[nodiscard]] bool reinstate();
  // No wake starts after this. What must not outlive rouse is stopped, dependants first, and
  // without `force` only once it is not busy.
  void shut_down(bool force);
  // As in Service. One that is dormant stays so, unless it has a driver to let go of.
  void let_go();

 private:
  void schedule() override { sync_timer_.start_soon(); }
  void sync();
  void reconcile_replacement();
  void reconcile_retirement(const Usage& usage);
  [[nodiscard]] Tenure tenure() const { return service_->state().tenure; }

  struct Retirement {
    Retirement(Clock& clock, std::function<void()> on_due, std::function<void()> on_end)
        : timer(clock, std::move(on_due)), on_done(std::move(on_end)) {}

    Timer timer;
    std::function<void()> on_done;
  };

  const Context& context_;
  Timer sync_timer_;
  std::unique_ptr<Retirement> retirement_;
  std::optional<Tenure> exit_tenure_;  // For a Service that is made after shut_down().
  bool handed_over_ = false;           // The same for let_go().
  std::unique_ptr<Dormant> dormant_;   // Exactly one of these two is set.
  std::unique_ptr<Service> service_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
