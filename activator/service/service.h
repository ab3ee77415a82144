#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/members/order.h"
#include "activator/service/gates.h"
#include "activator/service/handed_service.h"
#include "activator/service/needs.h"
#include "activator/service/schedule.h"
#include "config/model/fwd.h"

namespace rouse::activator {

// Publishes one service's endpoints to its gates, and reports their demand to its Workload, which
// decides on every size. It lives on the control loop.
class Service final : public Member {
 public:
  using Settings = std::shared_ptr<const config::Service>;

  // What a service has before it is first needed. See Dormant.
  struct Seed {
    Seed() = default;
    Seed(Settings first, const Context& context);

    Settings settings;
    std::unique_ptr<Gates> gates;
    std::shared_ptr<EndpointSource> source;  // Each of these two is null until it is opened.
    std::shared_ptr<ScaleTarget> target;
    std::string workload;  // The name of that target.
    Instant since;
    Savings savings;
    bool seen_asleep = false;
  };

  // `on_sync` comes whenever it or its workload may have changed, and must only schedule work.
  Service(Seed seed, const Context& context, std::function<void()> on_sync);
  Service(Settings settings, const Context& context, std::function<void()> on_sync)
      : Service(Seed(std::move(settings), context), context, std::move(on_sync)) {}
  ~Service();

  [[nodiscard]] const config::Service& settings() const { return *state().settings; }
  // Only on that worker.
  [[nodiscard]] Gate& gate(size_t worker) const { return gates_->set().on(worker); }
  [[nodiscard]] const Workload& workload() const { return *workload_; }

  // Calls back on the control loop, once every worker has answered.
  void inspect(Audience audience, std::function<void(Status)> callback);
  // Each as in Workload.
  std::optional<OrderRefusal> wake(const Visit& visit, std::optional<Duration> pin);
  void sleep(bool force, OnOrderDone on_done);
  void restart(bool force, OnOrderDone on_done);
  // As in EndpointSource.
  [[nodiscard]] const OutputHistory* output() const { return source_->output(); }

  // Its history is up to date just after inspect().
  [[nodiscard]] Journal& journal() const { return gates_->journal(); }
  // Calls Context::on_news.
  void announce() const { context_.on_news(settings(), shown_state()); }

  // As in Status.
  void set_about_callers(std::string text) { about_callers_ = std::move(text); }

  // For the registry. The driver goes on with these settings.
  void configure(Settings settings);
  // These wait for the present replicas to go.
  void anticipate(Settings next);
  // Takes up those, with a new driver.
  void replace_driver();
  void set_needs(const std::vector<Service*>& needs);
  void set_tenure(Tenure tenure);
  // For a service that no request can reach any more. It may be destroyed from the callback.
  void close_gates(std::optional<Instant> last_end, std::function<void()> on_done);

  // For an upgrade, each as in LocalDriver. After let_go() only its gates are of any use.
  [[nodiscard]] HandedService hand_over();
  void take_over(const HandedService& handed);
  void let_go();
  [[nodiscard]] bool runs_a_command() const;
  // A pause or a resume by steps is under way, which no other process could see through.
  [[nodiscard]] bool runs_doze_steps() const;
  Gates& gates() { return *gates_; }

  void sync() override;
  void record(const WakeEvent& event) override;
  void record(const Event& event) override;
  [[nodiscard]] Load load() const override;
  void forget_load() override { history_.clear(); }
  void poll_usage(std::function<void(const Usage&)> callback) override;

 private:
  void open_source(std::shared_ptr<EndpointSource> opened = nullptr);
  void adopt(Settings settings);
  void join_workload();
  void sync_endpoints();
  void publish_snapshot();
  void sync_needs();
  void take_load(const LoadStep& step);
  void take_trouble(const std::string& endpoint);

  [[nodiscard]] bool closed() const { return state().tenure >= Tenure::closed; }
  [[nodiscard]] bool scaled() const;
  [[nodiscard]] bool serves(const Endpoint& endpoint) const;
  [[nodiscard]] std::optional<Duration> load_window() const;
  [[nodiscard]] std::string own_obstacle() const;
  [[nodiscard]] std::string endpoints_obstacle() const;
  [[nodiscard]] std::optional<Instant> claim_on_needs(bool runs) const;
  [[nodiscard]] State shown_state() const;
  [[nodiscard]] State shown_while_dozing() const;
  [[nodiscard]] Status status_with(const Usage& usage) const;

  const Context& context_;
  std::function<void()> on_sync_;
  Timer join_timer_;
  Timer probe_news_timer_;
  std::unique_ptr<Gates> gates_;
  Readiness readiness_;
  std::shared_ptr<EndpointSource> source_;
  std::shared_ptr<Workload> workload_;
  WakeRecorder recorder_;
  LoadHistory history_;
  Schedule schedule_;
  Needs needs_;

  std::string about_callers_;
  std::vector<ReadyBackend> ready_;
  uint64_t dialling_ = 0;                 // As in ReadyBackend.
  uint64_t wakes_ = 0;                    // As in EndpointSnapshot.
  std::optional<Instant> unready_since_;  // At a size above 0.
  Instant refuse_until_;                  // For a failure of its own source.
  // What its gates last reported their demand under, beside the snapshot.
  std::optional<unsigned> known_size_;
  size_t known_standby_ = 0;
  bool known_cordoned_ = false;
  // For the workloads that it has left.
  std::shared_ptr<const PollUsage> poll_ =
      std::make_shared<const PollUsage>(std::bind_front(&Service::poll_usage, this));
};

}  // namespace rouse::activator
