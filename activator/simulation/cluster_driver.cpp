#include "activator/simulation/cluster_driver.h"

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

namespace rouse::activator::simulation {
namespace {

constexpr Duration server_time_limit = 4s;
constexpr Duration write_timeout = 5s;
constexpr Duration longest_retry = 1s;  // Of a wake whose write has had no clear answer.
constexpr Duration victims_limit = 30s;
constexpr Duration undone_victims_limit = 2s;
// rouse waits this much longer if it has seen fewer pods than the size, as
// docs/reference/scaling.md says.
constexpr Duration unseen_victims_limit = 2s + 10ms;

struct Write {
  enum class Fate : uint8_t { answered, refused, in_doubt };

  unsigned from = 0;
  unsigned to = 0;
  uint64_t based_on = 0;
  Fate fate = Fate::answered;
  Intent intent;
  // As the answer tells.
  uint64_t version = 0;
  unsigned size = 0;
};

void land(World& world, Fleet& fleet, Write& write) {
  // After a conflict it is tried again on the newer version, unless it is a shrink that leaves
  // pods.
  const bool repeated =
      write.fate == Write::Fate::answered && (write.to == 0 || write.to > write.from);
  if (fleet.size() == write.from && (repeated || fleet.version() == write.based_on)) {
    fleet.set_size(write.to, write.intent);
  } else {
    world.note("resize conflicts", "{} to {}", fleet.workload().name, write.to);
    if (!repeated) {
      return;
    }
  }
  write.version = fleet.version();
  write.size = fleet.size();
}

// Calls `on_news` from the loop: once at first, and whenever the watch has shown something.
class Subscription : NonCopyable {
 public:
  Subscription(Thread& control, Watch& watch, std::function<void()> on_news)
      : watch_(watch),
        news_(control, std::move(on_news)),
        listener_(watch.listeners.insert(watch.listeners.end(), [this] { news_.start_soon(); })) {
    news_.start_soon();
  }
  ~Subscription() { watch_.listeners.erase(listener_); }

 private:
  Watch& watch_;
  Timer news_;
  std::list<std::function<void()>>::iterator listener_;
};

class ClusterTarget final : public ScaleTarget {
 public:
  ClusterTarget(World& world, Thread& control, Watch& watch, DozeRecords* dozes,
                const Faults& faults, Host host)
      : world_(world),
        control_(control),
        watch_(watch),
        dozes_(dozes),
        fleet_(watch.fleet()),
        faults_(faults),
        host_(std::move(host)) {
    fleet_.targets.push_back(this);
    if (dozes_ != nullptr) {
      doze_news_.emplace(control_, dozes_->watch, [this] { refresh(); });
    }
    refresh();
  }
  ~ClusterTarget() override { fleet_.targets.remove(this); }

  [[nodiscard]] Traits traits() const override { return {.keeps_doze = true}; }

  void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) override {
    world_.require(!observed().resizing, "{} is resized twice at once", fleet_.workload().name);
    if (to > from && !seen_at_grant_) {
      seen_at_grant_ = host_.versions_seen();
    }
    const std::vector<Replica> planned_by = observed().replicas;
    const bool was_rolling_out = observed().rolling_out;
    refresh();
    if (observed().size != from ||
        (to < from && (observed().replicas != planned_by ||
                       observed().rolling_out != was_rolling_out || observed().stale))) {
      return;
    }
    // Victims are marked first, and the marks must be seen to be in place.
    const bool marks = to < from && observed().steerable && victims.size() < planned_by.size();
    write_ = std::make_shared<Write>(
        Write{.from = from,
              .to = to,
              .based_on = marks ? watch_.seen().version : version_,
              .fate = faults_.bad_writes && world_.dice.one_in(2)
                          ? world_.dice.one_of({Write::Fate::refused, Write::Fate::in_doubt})
                          : Write::Fate::answered,
              .intent = fleet_.intent_of(control_.name(), watch_.seen(), from, to, victims)});
    write_->intent.in_doubt = write_->fate == Write::Fate::in_doubt;
    write_->intent.versions_seen = seen_at_grant_.value_or(host_.versions_seen());
    shrink_ =
        to < from
            ? std::optional(Shrink{.from = from, .to = to, .some_unseen = planned_by.size() < from})
            : std::nullopt;
    refused_ = false;
    send();
    refresh();
  }

  void store(const StoredState& stored) override {
    world_.later(1ms, [&fleet = fleet_, stored] { fleet.store(stored); });
  }

  void store_doze(const std::optional<DozeRecord>& record) override {
    if (dozes_ != nullptr) {
      dozes_->store(record);
    }
    ObservedScale next = observed();
    add_doze(next);
    publish(std::move(next));
  }
  [[nodiscard]] bool delays_exit() const override { return observed().storing_doze; }

  void record(const activator::Event& event) override {
    world_.remark("{} on {}: {}: {}", fleet_.workload().name, control_.name(), event.reason,
                  event.message);
  }

 private:
  struct Shrink {
    unsigned from = 0;
    unsigned to = 0;
    bool some_unseen = false;
    bool rejected = false;
    std::optional<unsigned> reached;
    Instant deadline = end_of_time;
  };

  void send() {
    Dice& dice = world_.dice;
    const bool in_doubt = write_->fate == Write::Fate::in_doubt;
    const Duration way = in_doubt ? dice.up_to(server_time_limit) : dice.mostly_up_to(10ms, 300ms);
    if (write_->fate == Write::Fate::answered || (in_doubt && dice.one_in(2))) {
      world_.later(
          way, [&world = world_, &fleet = fleet_, write = write_] { land(world, fleet, *write); });
    }
    answer_.start(in_doubt ? dice.mostly_up_to(100ms, write_timeout)
                           : way + 1ms + dice.up_to(10ms));
  }

  void take_answer() {
    const std::string& name = fleet_.workload().name;
    if (write_->fate == Write::Fate::refused) {
      world_.note("resize is refused", "{} to {}", name, write_->to);
      refused_ = true;
      if (size_ == 0 || write_->from == 0) {
        host_.on_cause_to_fail();
      }
    } else if (write_->fate == Write::Fate::in_doubt) {
      world_.note("resize is in doubt", "{} to {}", name, write_->to);
      doubt_.start(write_->to < write_->from ? write_timeout : never);
      fleet_.write_rests_until = world_.now() + longest_retry;
    }
    if (write_->fate == Write::Fate::answered) {
      learn(write_->version, write_->size);
    }
    if (shrink_ && write_->fate != Write::Fate::in_doubt) {
      shrink_->rejected = write_->version == 0 && size_ == write_->from;
    }
    refresh();
  }

  void learn(uint64_t version, unsigned size) {
    if (version > version_) {
      version_ = version;
      if (std::exchange(size_, size) != size) {
        refused_ = false;
        seen_at_grant_.reset();
      }
    }
  }

  void refresh() {
    ObservedScale next = watch_.seen().scale;
    if (!next.synced || (dozes_ != nullptr && !dozes_->watch.seen().scale.synced)) {
      return;
    }
    learn(watch_.seen().version, *next.size);
    if (write_ && version_ > write_->based_on) {
      doubt_.stop();
    }
    if (!answer_.running() && !doubt_.running()) {
      write_.reset();
      sync_shrink(next.replicas.size());
    }
    next.size = size_;
    next.stale = watch_.stale();
    next.resizing = write_ || shrink_;
    add_doze(next);
    if (size_ == 0 || next.stale) {
      next.failure.reset();
    }
    if (size_ == 0 && refused_) {
      next.failure = {.cause = "a webhook refuses"};
    }
    publish(std::move(next));
  }

  void add_doze(ObservedScale& next) {
    if (dozes_ != nullptr) {
      next.doze = dozes_->observe();
      next.storing_doze = dozes_->storing();
      next.stale = next.stale || dozes_->watch.stale();
    }
  }

  // It lasts until its victims have been seen to go.
  void sync_shrink(size_t survivors) {
    if (!shrink_) {
      return;
    }
    const Instant now = world_.now();
    if (!shrink_->reached && (size_ < shrink_->from || !shrink_->rejected)) {
      shrink_->reached = size_ < shrink_->from ? size_ : shrink_->to;
      shrink_->deadline = now + victims_limit;
    }
    if (size_ > shrink_->reached) {
      shrink_->deadline = std::min(shrink_->deadline, now + undone_victims_limit);
    }
    if (!shrink_->reached || survivors <= *shrink_->reached || now >= shrink_->deadline) {
      if (shrink_->some_unseen) {
        fleet_.write_rests_until = now + unseen_victims_limit;
      }
      shrink_.reset();
    }
    review_.start_at(shrink_ ? shrink_->deadline : end_of_time);
  }

  World& world_;
  Thread& control_;
  Watch& watch_;
  DozeRecords* dozes_;
  Fleet& fleet_;
  const Faults& faults_;
  Host host_;
  std::optional<Versions> seen_at_grant_;  // Room is granted once, however many writes it takes.
  uint64_t version_ = 0;
  unsigned size_ = 0;
  std::shared_ptr<Write> write_;
  std::optional<Shrink> shrink_;
  bool refused_ = false;
  Subscription news_{control_, watch_, [this] { refresh(); }};
  std::optional<Subscription> doze_news_;
  Timer review_{control_, [this] { refresh(); }};
  Timer doubt_{control_, [this] { refresh(); }};
  Timer answer_{control_, [this] { take_answer(); }};
};

class ClusterSource final : public EndpointSource {
 public:
  ClusterSource(Thread& control, Watch& watch, DozeRecords* dozes,
                std::function<std::shared_ptr<ScaleTarget>()> open)
      : watch_(watch),
        dozes_(dozes),
        open_(std::move(open)),
        news_(control, watch, [this] { refresh(); }) {
    ++watch_.sources;
    if (dozes_ != nullptr) {
      doze_news_.emplace(control, dozes_->watch, [this] { refresh(); });
    }
  }
  ~ClusterSource() override { --watch_.sources; }

  std::shared_ptr<ScaleTarget> open_target() override {
    if (observed().workload.empty()) {
      return nullptr;
    }
    has_opened_ = true;
    doze_news_.reset();
    return open_();
  }

 private:
  void refresh() {
    if (watch_.seen().scale.synced) {
      publish({.synced = true,
               .stale = watch_.stale(),
               .endpoints = watch_.seen().endpoints,
               .workload = watch_.fleet().workload().name,
               .rest = rest()});
    }
  }

  // As RestWatch has it, so that a dormant service goes without a target.
  [[nodiscard]] std::optional<ObservedEndpoints::Rest> rest() const {
    const ObservedScale& seen = watch_.seen().scale;
    const Watch& records = dozes_ != nullptr ? dozes_->watch : watch_;
    if (has_opened_ || watch_.fleet().workload().kind == WorkloadPlan::Kind::opaque ||
        seen.size > 0U || !seen.replicas.empty() || seen.stopping > 0 || seen.stored.pinned_until ||
        !records.seen().dozes.empty()) {
      return std::nullopt;
    }
    return ObservedEndpoints::Rest{.synced = records.seen().scale.synced,
                                   .stale = records.stale(),
                                   .last_size = seen.stored.last_size};
  }

  Watch& watch_;
  DozeRecords* dozes_;
  std::function<std::shared_ptr<ScaleTarget>()> open_;
  bool has_opened_ = false;
  Subscription news_;
  std::optional<Subscription> doze_news_;
};

}  // namespace

std::shared_ptr<EndpointSource> open_pods(World& world, Thread& control, Watch& watch,
                                          DozeRecords* dozes, const Faults& faults, Host host) {
  return std::make_shared<ClusterSource>(control, watch, dozes, [&, dozes, host = std::move(host)] {
    return std::make_shared<ClusterTarget>(world, control, watch, dozes, faults, host);
  });
}

}  // namespace rouse::activator::simulation
