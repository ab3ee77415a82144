#include "activator/pool/pool_member.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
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

bool depends_on(const WorkloadState& dependant, const WorkloadState& need) {
  return dependant.members.any([&need](const MemberState& from) {
    return need.members.any([&from](const MemberState& to) {
      return std::ranges::count(from.settings->needs, to.settings->name) > 0;
    });
  });
}

}  // namespace

PoolMember::PoolMember(const WorkloadState& workload, Cordons& cordons, WorkWatch& work,
                       Drain& drain, AllPoolMembers& everyone, std::function<void()> on_news)
    : workload_(workload),
      clock_(workload.clock),
      scaler_(workload.scaler),
      cordons_(cordons),
      work_(work),
      drain_(drain),
      everyone_(everyone),
      on_news_(std::move(on_news)) {
  everyone_.insert(this);
}

PoolMember::~PoolMember() {
  everyone_.erase(this);
  join(nullptr);
}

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
  claim_ = {};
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
  claim_.used = claim_.size > 0 && (claim_.used || up);
  if (claim_.used && !up && !workload_.observed().resizing) {
    claim_.drop_size();
  }
}

void PoolMember::sync_size() {
  expire_claim();
  if (!workload_.sealed()) {
    awake_under_ = workload_.policy.dozer;
  } else if (remainder_in_doubt()) {
    awake_under_.reset();  // Even if that reload is undone, its room may have been given away.
  }
  claim_.resumes = claim_.resumes && (wants_to_resume() || workload_.resuming());
  const bool wants_to_wake =
      size() == 0 && workload_.waking() && workload_.needs_obstacle().empty();
  if (!wants_to_wake && !wants_to_resume()) {
    waiting_since_.reset();
    claim_.forfeited.clear();
    if (!workload_.observed().resizing) {
      claim_.drop_size();
    }
    cramped_ = false;  // The workload says so again if it is.
    obstacle_.clear();
  }
  const auto since = [this](bool holds, std::optional<Instant> before) {
    return holds ? std::optional(before.value_or(clock_.now())) : std::nullopt;
  };
  up_since_ = since(size() > 0 && !arriving(), up_since_);
  stopping_since_ = since(workload_.observed().stopping > 0, stopping_since_);
  if (size() == 0 || claim_.resumes) {
    drain_limit_ = pool_turn;
    polled_at_.reset();
  }
  if (size() > 0 && !drain_.ordered() && !workload_.paused()) {
    successor_.clear();
  }
}

bool PoolMember::wants_to_resume() const {
  return workload_.awaits_resume() && workload_.leading() && !ordered_to_stop() &&
         workload_.observed().size != 0U && workload_.needs_obstacle().empty();
}

bool PoolMember::arriving() const { return workload_.waking() || claim_.resumes; }

// Only of what cannot wait for its next look.
void PoolMember::tell_pool() {
  // A reading may have expired by the pool's next look.
  if (awaits_readings_ && drain_.serving_replicas_read_idle()) {
    awaits_readings_ = false;
    pool_->schedule();
  }
  // The rest changes with each request, and is looked at only while a wake waits.
  if (Occupant now = holdings(); now != told_ || known() != told_known_) {
    told_ = std::move(now);
    told_known_ = known();
    pool_->schedule();
  }
}

unsigned PoolMember::claim_for_wake(unsigned size, Instant seniority) {
  if (pool_ && workload_.observed().resumable) {
    return 1;  // It holds that room already, so nobody else can have it.
  }
  expire_claim();
  if (pool_ && claim_.size == 0 && !waiting_since_) {
    waiting_since_ = seniority;
    wanted_ = size;
    pool_->schedule();
  }
  return pool_ ? claim_.size : size;
}

// One that gave up nothing takes no turn, or short dozes would renew its turn for ever.
bool PoolMember::claim_for_resume(Instant seniority) {
  if (!pool_ || claim_.resumes) {
    return true;
  }
  // At a size of 0 it seems to lack nothing, but its backends are only waiting to be stopped.
  if (ordered_to_stop() || workload_.observed().size == 0U) {
    return false;
  }
  // Otherwise it does hold that, and nobody else may be given it.
  if (remainder_in_doubt()) {
    claim_.forfeited.merge(pool_->overdrawn());
  }
  if (holdings().use.empty()) {
    return true;
  }
  if (!waiting_since_) {
    waiting_since_ = seniority;
    wanted_ = 1;
    pool_->schedule();
  }
  return false;
}

bool PoolMember::paused_by_steps() const {
  return workload_.paused_by && !workload_.paused_by->doze->pause.empty();
}

// A reload may say that it has kept what its pause has in fact given to another.
bool PoolMember::remainder_in_doubt() const {
  return paused_by_steps() &&
         (!awake_under_ || awake_under_->doze->resources != workload_.paused_by->doze->resources);
}

bool PoolMember::lacks_room_to_resume() const {
  if (!pool_ || !paused_by_steps()) {
    return false;
  }
  const auto& kept = workload_.paused_by->doze->resources;
  return std::ranges::any_of(pool_->overdrawn(), [&](const std::string& name) {
    const bool given_up = kept && amount_of(*kept, name) < amount_of(workload_.resources(), name);
    return (given_up || remainder_in_doubt()) &&
           holdings_of(workload_, {.claim = claim_}).staying.contains(name);
  });
}

unsigned PoolMember::claim_for_growth(unsigned size) {
  if (!pool_) {
    return size;
  }
  Occupant grower = holdings();
  grower.wanted = workload_.dozing() ? 0 : size - this->size();
  grower.shunned = dependants_devices();
  PoolGrant spare = pool_->spare_for(grower);
  const unsigned granted = this->size() + spare.backends;
  claim_.set_size(granted > this->size() ? granted : 0, std::move(spare.devices));
  claim_.used = claim_.size > 0;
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

Occupant PoolMember::holdings() const {
  Occupant occupant = holdings_of(workload_, {.pool = pool_ ? &pool_->settings() : nullptr,
                                              .claim = claim_,
                                              .ordered_to_stop = ordered_to_stop(),
                                              .ordered_to_doze = drain_.ordered_to_doze(),
                                              .lingers = lingers()});
  if (size() == 0 || wants_to_resume()) {
    occupant.waiting_since = waiting_since_;
  }
  return occupant;
}

Occupant PoolMember::occupant() const {
  Occupant occupant = holdings();
  occupant.wanted = wanted_;
  if (occupant.waiting_since) {
    occupant.shunned = dependants_devices();
  }
  occupant.evictable = protection().empty();
  occupant.needed_since = workload_.members.needed_since();
  occupant.last_use = scaler_.last_use().value_or(Instant{});
  occupant.idle_enough_at = idle_enough_at();
  if (up_since_ && !arriving()) {
    occupant.drainable_since = std::max(*up_since_, reprieved_at_);
  }
  return occupant;
}

Devices PoolMember::dependants_devices() const {
  Devices devices;
  if (!pool_ || pool_->settings().devices.empty()) {
    return devices;
  }
  std::set<const PoolMember*> seen{this};
  for (std::vector<const PoolMember*> open{this}; !open.empty();) {
    const WorkloadState& need = open.back()->workload_;
    open.pop_back();
    for (const PoolMember* other : everyone_) {
      if (depends_on(other->workload_, need) && seen.insert(other).second) {
        open.push_back(other);
        const Devices parked_on = other->holdings().parked_on;
        devices.insert(devices.end(), parked_on.begin(), parked_on.end());
      }
    }
  }
  std::ranges::sort(devices);
  return devices;
}

bool PoolMember::has_devices() const {
  const HeldDevices& devices = workload_.observed().devices;
  return !devices.meant.empty() || !devices.stopping.empty() || !claimed_devices().empty();
}

bool PoolMember::known() const {
  return workload_.synced() ||
         (workload_.policy.first->tenancy && clock_.now() > joined_at_ + longest_first_look);
}

bool PoolMember::lingers() const {
  return stopping_since_ && clock_.now() > *stopping_since_ + longest_stop;
}

Instant PoolMember::idle_enough_at() const {
  if (size() == 0 || arriving()) {
    return end_of_time;
  }
  // Its requests are all held, so nobody would gain by a delay.
  if (waiting_since_ && wants_to_resume()) {
    return reprieved_at_ + eviction_retry;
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

std::string PoolMember::departure() const {
  const bool pausing = !ordered_to_stop() && workload_.observed().stopping == 0 &&
                       (workload_.dozing() || drain_.ordered_to_doze());
  return pausing ? "is being paused" : "is stopping";
}

double PoolMember::least_share() const {
  const config::Scale& scale = scaler_.scale();
  const unsigned least = std::max(scale.min, 1U);
  const bool grown = workload_.policy.scaled && scale.max && size() > least;
  const bool needed = workload_.members.needed_since() != end_of_time;
  return grown && needed && scale.preempt_after != never ? static_cast<double>(least) / size() : 1;
}

void PoolMember::squeeze() {
  squeezed_ = true;
  on_news_();
}

void PoolMember::grant(const PoolGrant& granted) {
  waiting_since_.reset();
  claim_.resumes = size() > 0;
  claim_.set_size(claim_.resumes ? 0 : granted.backends, granted.devices);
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
  if (!freshly_polled() || drain_.ordered() || claim_.resumes) {
    return false;
  }
  if (workload_.dozing()) {
    return workload_.paused();
  }
  if (clock_.now() < idle_enough_at()) {
    return true;
  }
  pool_->look_again_at(work_.read_serving(usage_, idle_enough_at()));
  awaits_readings_ = !drain_.serving_replicas_read_idle();
  return !awaits_readings_;
}

void PoolMember::evict(const std::string& successor, bool dozes) {
  successor_ = successor;
  Log(name()).info("{} the pool {} for {}",
                   dozes ? "having it doze, to make room in" : "evicting it from",
                   pool_->settings().name, successor);
  // Its own requests are held meanwhile, and must not time out for it.
  const Duration limit =
      std::max(pool_turn, std::min(drain_limit_, workload_.policy.first->hold.timeout / 2));
  const Instant deadline = clock_.now() + limit;
  drain_.order_sleep({.reason = DrainReason::eviction, .deadline = deadline, .doze = dozes},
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
