#include "activator/simulation/peer.h"

#include <algorithm>
#include <utility>

#include "activator/drivers/catalogue.h"
#include "activator/simulation/cluster_driver.h"
#include "activator/simulation/process_driver.h"
#include "activator/simulation/work_check.h"
#include "activator/workload/environment.h"
#include "config/model/service.h"

namespace rouse::activator::simulation {
namespace {

Watches watch_all(World& world, Thread& control, Fleets& fleets, Duration lag) {
  Watches watches;
  for (auto& [workload, fleet] : fleets) {
    if (!fleet.local()) {
      watches.try_emplace(workload, world, control, fleet, lag);
    }
  }
  return watches;
}

Settings services_of(const std::string& workload, Settings all) {
  std::erase_if(all, [&](const auto& service) { return workload_of(service->name) != workload; });
  return all;
}

}  // namespace

Peer::Peer(World& world, const Plan& plan, Fleets& fleets, Mesh& mesh, Jobs& jobs,
           const EnvironmentJudge* environment, std::string name, uint16_t port)
    : world_(world),
      plan_(plan),
      fleets_(fleets),
      mesh_(mesh),
      environment_(environment),
      port_(port),
      control_(world, std::move(name)),
      watches_(watch_all(world, control_, fleets, plan.watch_lag)),
      refusals_(world, plan, fleets, watches_, mesh),
      held_bytes_(plan.held_bytes),
      context_{
          .control = control_,
          .held_bytes = held_bytes_,
          .backend_connections = backend_connections_,
          .workloads = workloads_,
          .start_prober =
              [this](const auto& addresses, const Probe& wanted, const auto& on_pass) {
                probe(wanted.path, addresses.front().port);
                on_pass(addresses.front());
                return std::unique_ptr<Prober>();
              },
          .open_source = [this](const config::Service& settings) { return open_source(settings); },
          .needs_driver_at_rest = needs_driver_at_rest,
          .bookkeeper = control_.margin()} {
  world_.note("peer starts", "{} at port {}", control_.name(), port);
  for (unsigned place = 0; place < plan.workers; ++place) {
    context_.workers.push_back(
        &workers_.emplace_back(world, fmt::format("{}/{}", control_.name(), place)).thread);
  }
  workloads_.wall_time = [&world] { return WallTime(world.now().time_since_epoch()); };
  workloads_.drain_timeout = plan.drain_timeout;
  workloads_.make_checks = [this](const config::Service& settings, config::Protocol) {
    std::vector<std::unique_ptr<Check>> checks;
    if (settings.busy.any()) {
      checks.push_back(std::make_unique<WorkCheck>(
          world_, control_, fleets_.at(workload_of(settings.name)),
          [this, made_at = world_.now()] { return status_told_at_.contains(made_at); }));
    }
    return checks;
  };
  for (auto& [workload, fleet] : fleets) {
    if (!fleet.local() && fleet.workload().dozes) {
      dozes_.try_emplace(workload, world, control_, fleet, plan);
    }
  }
  workloads_.start_doze_steps = [this](const DozeSteps::Order& order, auto on_done) {
    const std::string workload = workload_of(order.replica.key);
    return fleets_.at(workload).pauses.start_steps(control_, host_of(workload), order,
                                                   std::move(on_done));
  };
  workloads_.open_jobs = [this, &jobs](const std::string&) { return jobs.open(control_); };
  if (plan.peers > 1) {
    const auto answer = [this](auto body, const auto& reply) { peers_->answer(body, reply); };
    workloads_.peers =
        &peers_.emplace(control_, mesh.join(control_, port, answer), workloads_, [] {});
    peers_->connect(viewer_.emplace(control_, registry_, workloads_));
  }
  configure();
}

Host Peer::host_of(const std::string& workload) {
  const auto versions_seen = [this] {
    Versions versions;
    for (const auto& [watched, watch] : watches_) {
      versions[watched] = watch.seen().version;
    }
    return versions;
  };
  return {.name = name(), .versions_seen = versions_seen, .on_cause_to_fail = [this, workload] {
            refusals_.note_cause_to_fail(workload);
          }};
}

// Only pods that may doze have one, and it passes at once.
void Peer::probe(const std::string& workload, uint16_t port) const {
  for (const auto& pod : fleets_.at(workload).pods()) {
    world_.require(pod->port != port || !pod->paused || !pod->live(),
                   "a probe from {} reaches {}, which is paused", name(), pod->key);
  }
}

std::shared_ptr<EndpointSource> Peer::open_source(const config::Service& settings) {
  const std::string workload = workload_of(settings.name);
  if (!watches_.contains(workload)) {
    return open_processes(world_, control_, fleets_.at(workload), settings, host_of(workload));
  }
  DozeRecords* dozes = dozes_.contains(workload) ? &dozes_.at(workload) : nullptr;
  return open_pods(world_, control_, watches_.at(workload), dozes, plan_.faults, host_of(workload));
}

void Peer::tell_judges(const Settings& settings) {
  for (auto& [workload, fleet] : fleets_) {
    const Settings services = services_of(workload, settings);
    fleet.stops.note_settings(services);
    fleet.pauses.note_settings(services);
    const Settings before = services_of(workload, settings_);
    const auto changed = [&before](const auto& service) {
      return std::ranges::any_of(before, [&service](const auto& former) {
        return former->name == service->name && *former != *service;
      });
    };
    if (before.empty()) {
      refusals_.note_first_service(workload);
    } else if (std::ranges::any_of(services, changed)) {
      refusals_.note_new_settings(workload);
    }
  }
  settings_ = settings;
}

void Peer::configure() {
  const Settings settings = plan_.settings();
  tell_judges(settings);
  registry_.configure_pools(plan_.pools());
  registry_.configure(settings);
  std::map<std::string, Gates*> routes;
  for (Gates* gates : registry_.gates()) {
    routes[gates->set().name()] = gates;
  }
  for (size_t place = 0; Worker & worker : workers_) {
    worker.number = place++;
    worker.thread.post([&worker, routes] { worker.routes = routes; });
  }
}

void Peer::reload() {
  control_.post([this] { configure(); });
}

void Peer::receive(const RequestPlan& wanted) {
  Worker& worker = world_.dice.among(workers_);
  ++requests_on_their_way_;
  worker.thread.post([this, &worker, wanted] {
    --requests_on_their_way_;
    Gates* gates = worker.routes[wanted.service];
    if (gates != nullptr && has_service(wanted.service) &&
        registry_.find_active(wanted.service) == nullptr) {
      world_.note("request finds a dormant service", "#{}", wanted.number);
    }
    Gate* gate = gates != nullptr ? &gates->set().on(worker.number) : nullptr;
    Request& request = requests_.emplace_back(world_, worker.thread, name(),
                                              fleets_.at(workload_of(wanted.service)), refusals_,
                                              environment_, gates, gate, wanted);
    request.on_answered = [this] { std::ranges::for_each(requests_, &Request::hear_of_an_answer); };
  });
}

void Peer::order_wake(const std::string& service, std::optional<Duration> pin) {
  control_.post([this, service, pin] {
    if (Service* found = registry_.find(service)) {
      world_.note(pin ? Event("order to pin") : Event("order to wake"), "{} on {}, for {}", service,
                  name(), describe(pin.value_or(0s)));
      refusals_.note_order_to_wake(workload_of(service));
      const bool refused = found->wake({.time = world_.now()}, pin).has_value();
      if (pin && !refused) {
        fleets_.at(workload_of(service)).stops.note_pin(name(), *pin);
      }
    }
  });
}

void Peer::order_sleep(const std::string& service, bool force) {
  control_.post([this, service, force] {
    if (Environment* whole = workloads_.find_environment(Plan::environment_name)) {
      whole->sleep(force, await_sleep(service, force));
    } else if (Service* found = registry_.find(service)) {
      found->sleep(force, await_sleep(service, force));
    }
  });
}

void Peer::order_restart(const std::string& service, bool force) {
  control_.post([this, service, force] {
    if (Service* found = registry_.find(service)) {
      world_.note("order to restart", "{} on {}{}", service, name(), force ? ", by force" : "");
      refusals_.note_order_to_wake(workload_of(service));
      StopJudge& stops = fleets_.at(workload_of(service)).stops;
      found->restart(force, await_order(service, {stops.note_order_to_stop(force)}));
    }
  });
}

OnOrderDone Peer::await_sleep(const std::string& service, bool force) {
  world_.note("order to sleep", "{} on {}{}", service, name(), force ? ", by force" : "");
  std::vector<std::shared_ptr<Licence>> licences;
  for (auto& [workload, fleet] : fleets_) {
    if (plan_.environment || workload == workload_of(service)) {
      licences.push_back(fleet.stops.note_order_to_sleep(force));
    }
  }
  return await_order(service, licences);
}

OnOrderDone Peer::await_order(const std::string& service,
                              const std::vector<std::shared_ptr<Licence>>& licences) {
  ++open_calls_;
  return [this, service, licences,
          answered = std::make_shared<bool>()](const std::optional<OrderRefusal>& refusal) {
    world_.note(refusal ? Event("order is refused") : Event("order is carried out"), "{}: {}",
                service, refusal ? refusal->message : "stopped");
    world_.require(!std::exchange(*answered, true), "an order is answered twice");
    --open_calls_;
    // Without the holder's answer, it may have the order all the same.
    for (const auto& licence : licences) {
      licence->open = refusal && refusal->message == "no replica is the leader just now";
    }
  };
}

void Peer::read_status(Audience audience) {
  control_.post([this, audience] {
    for (const auto& settings : settings_) {
      ++open_calls_;
      registry_.inspect(audience, settings->name, 1, [this](const Registry::Slice& slice) {
        const Status& status = slice.statuses.at(0);
        world_.note("status is read", "{} on {}: {}", status.settings->name, name(),
                    explain(status));
        --open_calls_;
        status_told_at_.insert(world_.now());
      });
    }
  });
}

void Peer::read_status_on_the_side(Audience audience) {
  world_.note("status is read on the side", "on {}", name());
  registry_.inspect(audience, "", settings_.size(), [](const Registry::Slice&) {});
}

void Peer::look_on_the_side(const Look& look, Viewer::OnSight on_sight) {
  mesh_.carry_at_once([&] { viewer_->look(look, std::move(on_sight)); });
}

bool Peer::has_service(const std::string& service) const {
  return std::ranges::count(settings_, service, &config::Service::name) > 0;
}

std::vector<std::string> Peer::services_in_use() const {
  std::vector<std::string> services;
  for (const Request& request : requests_) {
    if (request.uses_backend() && has_service(request.service())) {
      services.push_back(request.service());
    }
  }
  return services;
}

void Peer::step_down() {
  takes_traffic = false;
  control_.post([this] {
    world_.note("peer steps down", "{}", name());
    stepped_down_ = true;
    if (peers_) {
      peers_->step_down();
    }
  });
}

void Peer::lose_a_watch() {
  if (!dozes_.empty() && world_.dice.one_in(2)) {
    world_.dice.among(dozes_).second.watch.lose();
  } else if (!watches_.empty()) {
    world_.dice.among(watches_).second.lose();
  }
}

void Peer::die() { std::ranges::for_each(requests_, &Request::die_with_peer); }

bool Peer::may_exit() const {
  return stepped_down_ && requests_on_their_way_ == 0 &&
         std::ranges::all_of(requests_, &Request::ended) && !(peers_ && peers_->delays_exit());
}

void Peer::judge_rest() {
  for (const Request& request : requests_) {
    world_.require(request.ended(), "request #{} never ends", request.number());
  }
  world_.require(open_calls_ == 0, "an order or a read of the status on {} is never answered",
                 name());
  world_.require(Quota::Share(held_bytes_).take(plan_.held_bytes), "{} still holds bytes", name());
  for (; evictions_ < registry_.pools().front().eviction_attempts; ++evictions_) {
    world_.note("pool evicts", "on {}, earlier", name());
  }

  const auto has_driver = [this](const auto& service) {
    return needs_driver_at_rest(*service) || registry_.find_active(service->name) != nullptr;
  };
  for (const auto& [workload, fleet] : fleets_) {
    const size_t sources = fleet.local() ? fleet.watchers.size() : watches_.at(workload).sources;
    world_.require(std::cmp_equal(sources, std::ranges::count_if(services_of(workload, settings_),
                                                                 has_driver)),
                   "a removed service of {} stays", workload);
  }
  registry_.inspect(Audience::machine, "", settings_.size(), [this](const Registry::Slice& slice) {
    for (const Status& status : slice.statuses) {
      judge_status(status);
    }
  });
}

void Peer::judge_status(const Status& status) {
  const std::string& service = status.settings->name;
  const Usage& usage = status.usage;
  world_.require(usage.in_flight + usage.held + usage.closing + status.stopping == 0,
                 "{} on {} still counts {} in flight, {} held, {} closing and {} stopping", service,
                 name(), usage.in_flight, usage.held, usage.closing, status.stopping);
  const bool down = status.state == State::asleep || status.state == State::failing;
  world_.require(status.ready == status.scale.min && down == (status.scale.min == 0),
                 "{} on {} does not end at its min, but is {}", service, name(), explain(status));
  const unsigned size = fleets_.at(workload_of(service)).size();
  world_.require(size == status.scale.min, "{} ends at a size of {}, unknown to {}", service, size,
                 name());
}

}  // namespace rouse::activator::simulation
