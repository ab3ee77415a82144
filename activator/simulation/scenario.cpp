#include "activator/simulation/scenario.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "activator/simulation/peer.h"
#include "activator/simulation/ties_judge.h"
#include "activator/simulation/view_judge.h"
#include "config/model/service.h"

namespace rouse::activator::simulation {
namespace {

// Above the longest that a request can rightly wait, which is its hold.timeout.
constexpr Duration time_to_settle = 20min;
constexpr Duration longest_back_off = 1min;
// A new peer knows nothing of a shrink that is being written, as docs/reference/replicas.md says.
constexpr Duration warm_up = 5s;
constexpr Duration longest_stream = 70s;
constexpr unsigned most_steps_met = 20;

class Scenario : NonCopyable {
 public:
  explicit Scenario(World& world)
      : world_(world), dice_(world.dice), plan_(dice_), mesh_(world, plan_.watch_lag) {
    world_.remark("{}", plan_.text());
    world_.threads_stall = plan_.faults.stalls;
    world_.observe = [this] { std::ranges::for_each(peers_, &Peer::observe); };
    for (const WorkloadPlan& workload : plan_.workloads) {
      Fleet& fleet = fleets_.try_emplace(workload.name, world, plan_, workload).first->second;
      fleet.on_growth = [this, &fleet](const Intent& grant) { ties_.judge_pool(fleet, grant); };
      fleet.pauses.on_pause = [this, &fleet] {
        ties_.judge_dependants(fleet);
        meet_step(fleet);
      };
      fleet.pauses.on_resume = [this, &fleet](const Intent& grant) {
        if (fleet.workload().dozing_gpus) {  // Otherwise it takes nothing back.
          ties_.judge_pool(fleet, grant);
        }
        ties_.judge_needs(fleet);
        meet_step(fleet);
      };
    }
    if (plan_.environment) {
      environment_.emplace(world, plan_, fleets_, jobs_);
      if (dice_.one_in(3)) {  // rouse finds it running.
        for (auto& [name, fleet] : fleets_) {
          fleet.set_size(fleet.workload().size, {});
        }
      }
    }
    for (unsigned left = plan_.peers; left > 0; --left) {
      start_peer(++last_port_).takes_traffic = true;
    }
  }

  void open_dashboard(Dice& dice) {
    // A person who looks has the busy checks read, which takes time and dice.
    const bool checked = std::ranges::any_of(plan_.workloads, &WorkloadPlan::checked);
    // And any look at a sleeping service ends those readings, which the scenario's own reads begin.
    if (checked && plan_.faults.status_reads) {
      return;
    }
    const Audience audience = checked ? Audience::machine : Audience::person;
    for (Duration wait{}; wait < plan_.length + 5s; wait += dice.up_to(600ms)) {
      world_.aside(wait, [this, audience, &dice] {
        for (Peer& peer : peers_) {
          peer.read_status_on_the_side(audience);
        }
        if (peers_.size() > 1) {
          view_.judge(dice.among(peers_), audience);
        }
      });
    }
  }

  void play() {
    schedule();
    world_.run_for(plan_.length);
    world_.note("faults end", "");
    // A pause that has failed is not tried again for minutes.
    if (!plan_.faults.bad_steps && !plan_.faults.bad_writes) {
      world_.later(longest_stream + 10s, [this] { ties_.judge_idle(); });
    }
    plan_.faults = {};
    actions_.clear();
    settle();
    // Whatever is stuck shows when it is needed again.
    if (const Settings settings = plan_.settings(); !settings.empty()) {
      world_.later(longest_back_off, [this, service = routed(*dice_.among(settings))] {
        send({.service = service, .length = 1ms});
      });
      world_.later(longest_back_off + Plan::long_retention / 2, [this] { ties_.judge_idle(); });
      settle();
    }
    if (environment_) {
      wake_environment(*environment_);
      end_environment();
    }
  }

 private:
  using Action = void (Scenario::*)();

  void schedule() {
    const Faults& faults = plan_.faults;
    const auto some = [this](bool wanted, unsigned most, Action action) {
      for (unsigned left = wanted ? 1 + dice_.below(most) : 0; left > 0; --left) {
        world_.later(dice_.up_to(plan_.length), std::bind_front(action, this));
      }
      if (wanted && action != &Scenario::send_stream) {
        actions_.push_back(action);
      }
    };
    some(true, 8, &Scenario::send_burst);
    some(dice_.one_in(30), 1, &Scenario::send_stream);
    some(plan_.environment, 12, &Scenario::call_a_member);
    some(plan_.environment, 6, &Scenario::run_job);
    some(faults.crashes, 3, &Scenario::kill_pod);
    some(faults.lost_watches, 3, &Scenario::lose_watch);
    some(faults.outsiders, 2, &Scenario::resize_from_outside);
    some(faults.unreadable_checks, 3, &Scenario::hide_pod);
    some(faults.reloads, 4, &Scenario::reload);
    some(faults.orders, 4, &Scenario::give_order);
    some(faults.lease_changes, 2, &Scenario::take_lease_away);
    some(faults.silences, 2, &Scenario::silence_peer);
    some(faults.restarts, 2, &Scenario::restart_peer);
    some(faults.rollouts, 3, &Scenario::roll_out);
    some(faults.status_reads, 12, &Scenario::read_status);
  }

  // A pause or a resume is too short for much to meet it by chance.
  void meet_step(const Fleet& fleet) {
    const auto soon = [this](std::function<void()> event) {
      world_.later(dice_.mostly_up_to(100ms, 2s), [this, what = std::move(event)] {
        if (!actions_.empty()) {
          what();
        }
      });
    };
    if (actions_.empty() || ++steps_met_ > most_steps_met) {
      return;
    }
    if (dice_.one_in(2)) {
      const RequestPlan wanted{.service = fleet.workload().name, .length = dice_.up_to(100ms)};
      soon([this, wanted] { send(wanted); });
    }
    if (dice_.one_in(2)) {
      soon(std::bind_front(dice_.among(actions_), this));
    }
  }

  // The name of that service, or of the first if nothing leads to it.
  [[nodiscard]] std::string routed(const config::Service& service) const {
    return plan_.workload_for(service).awaited ? service.name : plan_.services.front().name;
  }

  void send_burst() {
    const std::string service = routed(dice_.among(plan_.services));
    for (unsigned left = dice_.one_in(2) ? 1 : 1 + dice_.below(5); left > 0; --left) {
      const RequestPlan wanted{.service = service,
                               .length = dice_.mostly_up_to(300ms, 2500ms),
                               .work = dice_.one_in(4) ? dice_.up_to(2s) : 0s,
                               .timeout = dice_.one_in(8) ? dice_.up_to(1s) : never,
                               .fickle = dice_.one_in(12),
                               .quiet = dice_.one_in(12)};
      world_.later(dice_.mostly_up_to(5ms, 500ms), [this, wanted] { send(wanted); });
    }
  }

  // It may outlast an order's drain, and the drain of an eviction.
  void send_stream() {
    const std::string service = routed(dice_.among(plan_.services));
    send({.service = service, .length = dice_.up_to(longest_stream)});
  }

  // One in three is a connection that stays open for as long as its pod runs.
  void call_a_member() {
    const std::string service = routed(dice_.among(plan_.services));
    const Duration length = dice_.one_in(3) ? never : dice_.up_to(3s);
    if (const auto& pods = any_fleet().pods(); !pods.empty()) {
      const std::shared_ptr<Pod> caller = dice_.among(pods);
      world_.note("member calls", "{} from {}", service, caller->key);
      send({.service = service, .length = length, .caller = caller});
    }
  }

  void run_job() { dice_.one_in(8) ? jobs_.start(false, dice_.up_to(6s)) : jobs_.tick(); }

  void wake_environment(const EnvironmentJudge& judge) {
    constexpr Duration time_to_wake = 15s;
    if (dice_.one_in(2)) {
      jobs_.start(false, time_to_wake + 1s);
    } else {
      send({.service = routed(dice_.among(plan_.services)), .length = time_to_wake + 1s});
    }
    world_.later(time_to_wake, [this, &judge] {
      judge.judge_awake();
      if (const auto& pods = any_fleet().pods(); !pods.empty()) {
        poll_from(dice_.among(pods));
      }
    });
    settle();
  }

  // If that kept the environment awake, the world would never come to rest.
  void poll_from(const std::shared_ptr<Pod>& caller) {
    if (caller->live()) {
      send({.service = plan_.services.front().name, .length = 1ms, .caller = caller});
      world_.later(250ms, [this, caller] { poll_from(caller); });
    }
  }

  // A namespace that is deleted loses its objects one by one.
  void end_environment() {
    plan_.fate = dice_.one_of({Plan::Fate::released, Plan::Fate::deleted});
    if (plan_.fate == Plan::Fate::deleted) {
      world_.note("environment is deleted", "");
      for (config::Service& service : plan_.services) {
        service.tenancy->terminating = true;
      }
      reload_peers();
      world_.run_for(2s);
      send({.service = plan_.services.front().name, .timeout = 1s});
      world_.run_for(2s);
    } else {
      world_.note("environment is released", "");
    }
    for (const config::Service& service : plan_.services) {
      plan_.removed.insert(service.name);
    }
    reload_peers();
    settle();
  }

  void send(RequestPlan wanted) {
    wanted.number = ++requests_;
    if (Peer* peer = any_peer()) {
      peer->receive(wanted);
    }
  }

  void kill_pod() {
    Fleet& fleet = any_fleet();
    dice_.one_in(3) ? fleet.delete_a_pod() : fleet.crash_a_pod();
  }

  void roll_out() { any_fleet().roll_out(); }

  void hide_pod() { any_fleet().hide_a_pod(); }

  void lose_watch() {
    if (Peer* peer = any_peer()) {
      peer->lose_a_watch();
    }
  }

  // What others start is beyond any pool's control, so they start no member.
  void resize_from_outside() {
    Fleet& fleet = any_fleet();
    const unsigned size = dice_.below(Plan::largest_max + 1);
    if (!fleet.local() && size != fleet.size() &&
        (size < fleet.size() || fleet.workload().gpus == 0)) {
      world_.note("outsider resizes", "{} to {}", fleet.workload().name, size);
      fleet.set_size(size, {});
    }
  }

  void reload() {
    config::Service& service = dice_.among(plan_.services);
    Fleet& fleet = fleets_.at(workload_of(service.name));
    if (plan_.removed.erase(service.name) > 0) {
      world_.note("reload adds a service", "{}", service.name);
      orphans_.erase(fleet.workload().name);
    } else if (!plan_.environment && dice_.one_in(3)) {
      world_.note("reload removes a service", "{}", service.name);
      plan_.removed.insert(service.name);
      fleet.counted = fleet.local();
    } else if (fleet.local() && dice_.one_in(2)) {
      edit_command(service);
    } else {
      plan_.vary(dice_, service);
      world_.note("reload changes a service", "{}", summary_of(service));
    }
    reload_peers();
  }

  void edit_command(config::Service& service) {
    if (dice_.one_in(2)) {
      world_.later(dice_.mostly_up_to(500ms, 2s), [this, &service, before = command_of(service)] {
        world_.note("reload undoes a command", "of {}, back to {}", service.name, before);
        set_command(service, before);
        reload_peers();
      });
    }
    set_command(service, std::to_string(++edits_));
    world_.note("reload changes a command", "of {} to {}", service.name, edits_);
  }

  void reload_peers() {
    for (const Peer& peer : peers_) {
      with_peer(peer, dice_.mostly_up_to(1ms, 300ms), [](Peer& it) { it.reload(); });
    }
  }

  void read_status() {
    if (Peer* peer = any_peer()) {
      peer->read_status(dice_.one_of({Audience::person, Audience::machine}));
    }
  }

  void give_order() {
    Peer* peer = any_peer();
    const std::string service = routed(dice_.among(plan_.services));
    if (peer != nullptr && dice_.one_in(3)) {
      peer->order_wake(service, dice_.one_in(2) ? std::optional(dice_.up_to(4s)) : std::nullopt);
    } else if (peer != nullptr && dice_.one_in(4)) {
      peer->order_restart(service, dice_.one_in(3));
    } else if (peer != nullptr) {
      peer->order_sleep(service, dice_.one_in(3));
    }
  }

  void take_lease_away() { mesh_.take_lease_away(); }

  void silence_peer() {
    if (const Peer* peer = any_peer()) {
      mesh_.silence(peer->port());
    }
  }

  void restart_peer() {
    Peer* peer = any_peer();
    if (peer == nullptr) {
      return;
    }
    const bool crashes = dice_.one_in(2);
    const bool same_pod = crashes && dice_.one_in(2);
    start_successor(same_pod ? peer->port() : ++last_port_);
    if (crashes) {
      world_.note("peer crashes", "{}", peer->name());
      remove(*peer, same_pod);
    } else {
      peer->step_down();
      await_exit(*peer);
    }
  }

  void await_exit(Peer& peer) {
    if (peer.may_exit()) {
      world_.note("peer exits", "{}", peer.name());
      remove(peer, false);
    } else {
      world_.later(100ms, [this, &peer] { await_exit(peer); });
    }
  }

  void remove(Peer& peer, bool pod_stays) {
    peer.die();
    if (!pod_stays) {
      world_.later(dice_.up_to(2s), [this, port = peer.port()] { mesh_.unlist(port); });
    }
    peers_.remove_if([&peer](const Peer& other) { return &other == &peer; });
  }

  // As a Deployment does, at once. Without `cluster.peers` two must not run side by side.
  void start_successor(uint16_t port) {
    world_.later(dice_.up_to(2s), [this, port] {
      if (plan_.peers == 1 && !peers_.empty()) {
        start_successor(port);
      } else {
        with_peer(start_peer(port), warm_up, [](Peer& it) { it.takes_traffic = true; });
      }
    });
  }

  // A rouse that has never had a workload's service knows no steps to resume it by.
  void note_orphans() {
    for (const auto& [name, fleet] : fleets_) {
      if (!fleet.local() && fleet.pauses.any()) {
        orphans_.insert(name);
      }
    }
    for (const auto& service : plan_.settings()) {
      orphans_.erase(workload_of(service->name));
    }
  }

  Peer& start_peer(uint16_t port) {
    if (peers_.empty()) {
      note_orphans();
    }
    return peers_.emplace_back(world_, plan_, fleets_, mesh_, jobs_,
                               environment_ ? &*environment_ : nullptr, fmt::format("r{}", ++runs_),
                               port);
  }

  // Unless it has gone by then.
  void with_peer(const Peer& peer, Duration wait, void (*action)(Peer&)) {
    world_.later(wait, [this, name = peer.name(), action] {
      if (const auto it = std::ranges::find(peers_, name, &Peer::name); it != peers_.end()) {
        action(*it);
      }
    });
  }

  Peer* any_peer() {
    std::vector<Peer*> serving;
    for (Peer& peer : peers_) {
      if (peer.takes_traffic) {
        serving.push_back(&peer);
      }
    }
    return serving.empty() ? nullptr : dice_.among(serving);
  }

  Fleet& any_fleet() { return dice_.among(fleets_).second; }

  void settle() {
    const bool at_rest = world_.run_for(time_to_settle);
    for (Peer& peer : peers_) {
      peer.judge_rest();
    }
    world_.run_for(1s);
    world_.require(at_rest, "it never comes to rest");
    for (auto& [name, fleet] : fleets_) {
      world_.require(fleet.pods().size() == fleet.size(), "{} has not settled", name);
      world_.require(!fleet.local() || !plan_.removed.contains(name) || fleet.size() == 0,
                     "{} runs on after its removal", name);
      for (const auto& pod : fleet.pods()) {
        world_.require(!fleet.stops.superseded(*pod), "{} runs on with a former command", pod->key);
        world_.require(!pod->paused || orphans_.contains(name), "{} is left paused", pod->key);
      }
      fleet.counted = fleet.counted || fleet.size() == 0;
    }
    if (environment_) {
      environment_->judge_rest();
    }
    world_.note("all is at rest", "");
  }

  World& world_;
  Dice& dice_;
  Plan plan_;
  Fleets fleets_;
  TiesJudge ties_{world_, plan_, fleets_};
  Mesh mesh_;
  Jobs jobs_{world_, plan_.watch_lag};
  std::optional<EnvironmentJudge> environment_;
  std::list<Peer> peers_;
  ViewJudge view_{world_, plan_, peers_};
  std::set<std::string> orphans_;  // Workloads left paused that no running peer has known.
  std::vector<Action> actions_;    // Those that it may take, until the faults end.
  unsigned steps_met_ = 0;
  uint16_t last_port_ = 0;
  unsigned runs_ = 0;
  unsigned requests_ = 0;
  unsigned edits_ = 0;
};

}  // namespace

// A third of the seeds are played again with a dashboard open, which must make no difference.
Outcome play(uint64_t seed, Tally& tally, bool traced) {
  Dice side_dice(~seed);
  const bool twice = side_dice.one_in(3);
  Tally uncounted{};
  World world(seed, twice ? uncounted : tally, traced);
  Scenario{world}.play();
  if (!twice || !world.violation().empty()) {
    return {.violation = world.violation(), .trace = world.trace()};
  }
  World watched(seed, tally, traced);
  watched.expected = world.history();
  Scenario scenario(watched);
  scenario.open_dashboard(side_dice);
  scenario.play();
  return {.violation = watched.violation(), .trace = watched.trace()};
}

}  // namespace rouse::activator::simulation
