#include "activator/pool/pool_member.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

constexpr Duration poll_life = 1s;
constexpr Duration eviction_retry = 1s;
// No tenant may hold up the pool for longer by naming a workload that cannot be read.
constexpr Duration longest_first_look = 10s;
// After this, others make way in place of a backend that does not go.
constexpr Duration longest_stop = 2min;

}  // namespace

PoolMember::PoolMember(const WorkloadState& workload, Cordons& cordons, WorkWatch& work,
                       Drain& drain, std::function<void()> on_news)
    : workload_(workload),
      clock_(workload.clock),
      scaler_(workload.scaler),
      cordons_(cordons),
      work_(work),
      drain_(drain),
      on_news_(std::move(on_news)) {}

void PoolMember::join(std::shared_ptr<Pool> pool) {
  if (pool == pool_) {
    return;
  }
  if (pool_) {
    pool_->remove(*this);
  }
  pool_ = std::move(pool);
  if (pool_) {
    pool_->add(*this);
  }
  joined_at_ = clock_.now();
  drop_claim();
}

void PoolMember::drop_claim() {
  waiting_since_.reset();
  claimed_ = 0;
  obstacle_.clear();
}

void PoolMember::sync() {
  if (pool_) {
    sync_size();
    tell_pool();
  }
}

// Room is granted for one start. If someone else undoes that, its backends may still be stopping.
void PoolMember::expire_claim() {
  const bool up = size() > 0;
  claim_used_ = claimed_ > 0 && (claim_used_ || up);
  if (claim_used_ && !up && !workload_.observed().resizing) {
    claimed_ = 0;
    claim_used_ = false;
  }
}

void PoolMember::sync_size() {
  expire_claim();
  if (size() > 0 || !workload_.waking() || !workload_.needs_obstacle().empty()) {
    waiting_since_.reset();
    claimed_ = workload_.observed().resizing ? claimed_ : 0;
    cramped_ = false;  // The workload says so again if it is.
    obstacle_.clear();
  }
  const auto since = [this](bool holds, std::optional<Instant> before) {
    return holds ? std::optional(before.value_or(clock_.now())) : std::nullopt;
  };
  up_since_ = since(size() > 0 && !workload_.waking(), up_since_);
  stopping_since_ = since(workload_.observed().stopping > 0, stopping_since_);
  if (size() == 0) {
    drain_limit_ = pool_turn;
    polled_at_.reset();
  } else if (!drain_.ordered()) {
    successor_.clear();
  }
}

// Only of what cannot wait for its next look.
void PoolMember::tell_pool() {
  // A reading may have expired by the pool's next look.
  if (awaits_readings_ && drain_.serving_replicas_read_idle()) {
    awaits_readings_ = false;
    pool_->schedule();
  }
  // The rest changes with each request, and is looked at only while a wake waits.
  const Occupant now = occupant();
  const Occupant holding{
      .use = now.use, .held = now.held, .staying = now.staying, .waiting_since = now.waiting_since};
  if (holding != told_ || known() != told_known_) {
    told_ = holding;
    told_known_ = known();
    pool_->schedule();
  }
}

unsigned PoolMember::claim_for_wake(unsigned size, Instant seniority) {
  if (pool_ && workload_.observed().resumable) {
    return 1;  // It holds that room already, so nobody else can have it.
  }
  expire_claim();
  if (pool_ && claimed_ == 0 && !waiting_since_) {
    waiting_since_ = seniority;
    wanted_ = size;
    pool_->schedule();
  }
  return pool_ ? claimed_ : size;
}

unsigned PoolMember::claim_for_growth(unsigned size) {
  if (!pool_) {
    return size;
  }
  const unsigned granted = std::min(size, this->size() + pool_->spare_for(workload_.resources()));
  claimed_ = granted > this->size() ? granted : 0;
  claim_used_ = claimed_ > 0;
  cramped_ = granted < size;
  obstacle_ = cramped_ ? fmt::format("the pool {} has no room", pool_->settings().name) : "";
  return granted;
}

std::optional<unsigned> PoolMember::most_backends() const {
  if (!pool_) {
    return std::nullopt;
  }
  const Resources& capacity = pool_->settings().capacity;
  return backends_within(capacity, capacity, workload_.resources());
}

const std::string& PoolMember::name() const { return workload_.policy.first->name; }

Occupant PoolMember::occupant() const {
  const ObservedScale& observed = workload_.observed();
  // Any size can be written, and one that rouse does not manage may be far from what can run.
  const auto replicas = static_cast<unsigned>(observed.replicas.size());
  const unsigned meant = workload_.policy.scaled ? std::max(size(), claimed_) : replicas;
  // Replicas beyond the size are about to stop, and a claim brings new ones beside them.
  const unsigned present = meant + replicas - std::min(replicas, claimed_ > 0 ? size() : meant);
  Occupant occupant{.use = workload_.resources(),
                    .held = present + observed.stopping,
                    .staying = (drain_.ordered() ? 0 : meant) + (lingers() ? observed.stopping : 0),
                    .waiting_since = waiting_since_,
                    .wanted = wanted_,
                    .evictable = protection().empty(),
                    .needed_since = workload_.members.needed_since(),
                    .last_use = scaler_.last_use().value_or(Instant{}),
                    .idle_enough_at = idle_enough_at()};
  if (up_since_ && !workload_.waking()) {
    occupant.drainable_since = std::max(*up_since_, reprieved_at_);
  }
  return occupant;
}

bool PoolMember::known() const {
  return workload_.synced() ||
         (workload_.policy.first->tenancy && clock_.now() > joined_at_ + longest_first_look);
}

bool PoolMember::lingers() const {
  return stopping_since_ && clock_.now() > *stopping_since_ + longest_stop;
}

Instant PoolMember::idle_enough_at() const {
  if (size() == 0 || workload_.waking()) {
    return end_of_time;
  }
  // While requests run, the scaler's last use is just ahead of the last usage poll.
  const Instant idle_since = freshly_polled() && (usage_.active() || usage_.waking)
                                 ? end_of_time
                                 : scaler_.last_use().value_or(Instant{});
  return std::max(after(idle_since, scaler_.scale().preempt_after), reprieved_at_ + eviction_retry);
}

std::string PoolMember::protection() const {
  using Kind = KeepAwake::Kind;
  if (!workload_.policy.scaled) {
    return "is not scaled by rouse";
  }
  if (workload_.environment) {
    return "sleeps only with its environment";
  }
  if (scaler_.scale().preempt_after == never) {
    return "has a preempt_after of never";
  }
  for (const KeepAwake::Reason& reason : workload_.keep_awake.reasons()) {
    // The claim of a wake that has yet to start is for the plan to weigh.
    if (reason.kind != Kind::needed || workload_.members.needed_since() == ObservedNeeds::firm) {
      return reason.kind == Kind::pin ? "is pinned" : "is kept up by " + reason.name;
    }
  }
  if (workload_.observed().shrink_ban || lifecycle::found_unready(workload_.lifecycle)) {
    return "must not be stopped";
  }
  if (lingers()) {
    return "has a backend that does not stop";
  }
  if (size() > 0 && scaler_.pinned_until() > clock_.now()) {  // At a peer.
    return "is pinned";
  }
  if (work_.monitor().any_busy()) {
    return "is busy";
  }
  if (freshly_polled() && usage_.relied_on) {
    return "is needed";
  }
  const bool doubted = workload_.stale() || (freshly_polled() && !usage_.doubt.empty());
  return doubted ? "is not known to be idle" : "";
}

void PoolMember::grant(unsigned size) {
  waiting_since_.reset();
  claimed_ = size;
  claim_used_ = false;
  obstacle_.clear();
  on_news_();
}

void PoolMember::offer(const Resources& spare) {
  if (cramped_ && backends_within(spare, pool_->settings().capacity, workload_.resources()) > 0) {
    on_news_();
  }
}

void PoolMember::poll_usage() {
  if (polling_ || size() == 0 || drain_.ordered() ||
      (polled_at_ && clock_.now() < *polled_at_ + poll_interval / 2)) {
    return;
  }
  polling_ = true;
  cordons_.poll_usage(lifeline_.guard([this](const Usage& usage) {
    polling_ = false;
    polled_at_ = clock_.now();
    usage_ = usage;
    if (pool_) {
      drain_.absorb(usage);
      pool_->schedule();
    }
  }));
}

bool PoolMember::freshly_polled() const {
  return polled_at_ && clock_.now() < *polled_at_ + poll_life;
}

// Requests would make it look busy, so one in use is read only once it has been drained.
bool PoolMember::vet() {
  if (!freshly_polled()) {
    return false;
  }
  if (clock_.now() < idle_enough_at()) {
    return true;
  }
  pool_->look_again_at(work_.read_serving(usage_, idle_enough_at()));
  awaits_readings_ = !drain_.serving_replicas_read_idle();
  return !awaits_readings_;
}

void PoolMember::evict(const std::string& successor) {
  successor_ = successor;
  Log(name()).info("evicting it from the pool {} for {}", pool_->settings().name, successor);
  // Its own requests are held meanwhile, and must not time out for it.
  const Duration limit =
      std::max(pool_turn, std::min(drain_limit_, workload_.policy.first->hold.timeout / 2));
  const Instant deadline = clock_.now() + limit;
  drain_.order_sleep({.reason = DrainReason::eviction, .deadline = deadline},
                     lifeline_.guard([this, deadline](const std::optional<OrderRefusal>& refusal) {
                       if (refusal && pool_) {
                         Log(name()).info("it stays up after all: {}", refusal->message);
                       }
                       end_eviction(!refusal, deadline);
                     }));
  on_news_();
}

// Each drain that runs out of time is followed by a longer one, so that long requests delay a wake
// but do not starve it.
void PoolMember::end_eviction(bool worked, Instant deadline) {
  if (!worked) {
    reprieved_at_ = clock_.now();
    drain_limit_ = std::min<Duration>(drain_limit_ * (reprieved_at_ >= deadline ? 2 : 1), 24h);
  }
}

}  // namespace rouse::activator
