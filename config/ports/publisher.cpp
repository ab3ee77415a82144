#include "config/ports/publisher.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <set>
#include <system_error>
#include <utility>

#include "base/log/log.h"
#include "config/ports/numbering.h"

namespace rouse::config::ports {
namespace {

// After a pass, changes gather for a multiple of the time that it took.
constexpr int publisher_rest_factor = 4;
constexpr Duration shortest_publisher_rest = 2ms;
// While a port lacks a number, one that rests may come free.
constexpr Duration shortage_retry = 10s;

std::string new_replica_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

kube::Reference service_reference(const ObjectName& name, const std::string& uid) {
  return {.api_version = "v1",
          .kind = "Service",
          .namespace_name = name.namespace_name,
          .name = name.name,
          .uid = uid};
}

}  // namespace

Publisher::Publisher(kube::Cluster& cluster, const Cluster& settings, size_t most_sockets,
                     Callbacks callbacks)
    : cluster_(cluster),
      loop_(cluster.client.loop()),
      address_(settings.advertise.value_or(Ip())),
      range_(settings.ports),
      callbacks_(std::move(callbacks)),
      record_(cluster.client, settings, [this] { note_change(); }),
      observer_(cluster, settings, record_.name().text(), [this] { note_change(); }),
      detector_(cluster, settings, [this] { note_change(); }),
      writer_(cluster.client, record_.name().text(),
              std::bind_front(&Publisher::on_slice_refused, this)),
      sockets_(address_, most_sockets),
      self_{.id = new_replica_id()} {
  if (settings.slice_owner && settings.peers) {
    anchor_.emplace(cluster.client, *settings.slice_owner, settings.peers->service.namespace_name);
  }
  note_change();  // Another part may have had everything listed already.
}

bool Publisher::set_ports(const std::vector<PrivatePort>& ports) {
  if (ports_ == ports) {
    return false;
  }
  ports_ = ports;
  note_change();
  return sockets_.sync(record_.read(), ports_, loop_.now());
}

void Publisher::join() {
  if (!transition_.takes_part()) {
    transition_.join(loop_.now());
    note_change();
  }
}

void Publisher::leave(Duration linger) {
  transition_.leave(linger, loop_.now());
  sockets_.stop_opening();
  timer_.start_soon();
}

void Publisher::note_change() {
  if (!timer_.running()) {
    timer_.start_at(rested_at_);
  }
}

void Publisher::reconcile() {
  const Instant began = loop_.now();
  const bool answered =
      observer_.answered() && (record_.health().listed || record_.health().refused);
  if (answered) {
    if (sockets_.sync(record_.read(), ports_, began)) {
      callbacks_.on_sockets_change();
    }
    Observer::Findings findings = observer_.observe(ports_);
    findings.view.nodes = detector_.nodes();
    if (findings.holders != holders_) {
      callbacks_.on_holders_change(holders_.emplace(std::move(findings.holders)));
    }
    take_part(findings.view, findings.problems);
    report(std::move(findings.problems));
  } else {
    transition_.advance({.recorded = transition_.stage() != Replica::Stage::serving}, began);
  }
  const Instant ended = loop_.now();
  rested_at_ =
      ended + std::max<Duration>(shortest_publisher_rest, publisher_rest_factor * (ended - began));
  deadline_.start_at(
      std::min({answered ? sockets_.next_deadline() : end_of_time, transition_.next_deadline(began),
                short_of_numbers_ ? ended + shortage_retry : end_of_time}));
}

void Publisher::take_part(const View& view, Problems& problems) {
  const Record& record = record_.read();
  // A cluster without a private port gets no record, and needs no right to one.
  const bool needed = beacon_ || !view.services.empty() || !view.slices.empty();
  if (!transition_.takes_part() || !needed || !light_beacon()) {
    transition_.advance({}, loop_.now());
    return;
  }
  log_obstacle(record_.refusal());
  const bool up_to_date = !record_.health().error && observer_.up_to_date();

  Record next = with_self(record);
  short_of_numbers_ = false;
  if (next.writer()->id == self_.id) {
    give_numbers(next, view, problems);
  }
  if (up_to_date && next != record) {
    record_.try_to_write(next);
  }

  const bool writes = up_to_date && in_record_ && record.writer()->id == self_.id;
  std::vector<SliceChange> plan;
  if (writes || transition_.under_way()) {
    plan = plan_slices(record, view);
  }
  if (!transition_.advance(standing(record, view, plan), loop_.now())) {
    Log().warn("no longer waiting for the EndpointSlices to {} this replica",
               transition_.joined() ? "list" : "drop");
  }
  if (transition_.stage() != self_.stage) {
    timer_.start_soon();
  }
  writer_.carry_out(writes ? std::move(plan) : std::vector<SliceChange>(), view.owner);
}

bool Publisher::light_beacon() {
  try {
    if (!beacon_) {
      self_.beacon = beacon_.emplace(address_).address();
    }
    return true;
  } catch (const std::system_error& error) {
    log_obstacle(fmt::format("cluster.advertise must be this machine's address: {}", error.what()));
    return false;
  }
}

// Also without those that have gone.
Record Publisher::with_self(const Record& record) {
  const bool was_in_record = std::exchange(in_record_, record.find(self_.id) != nullptr);
  if (was_in_record && !in_record_) {
    self_.id = new_replica_id();  // What the others held against it does not count for that.
  }
  self_.stage = transition_.stage();
  self_.listening.clear();
  for (const auto& [number, open] : sockets_.open()) {
    self_.listening.insert(self_.listening.end(), number);
  }
  self_.taken.clear();
  for (const auto& [number, failure] : sockets_.failures()) {
    if (failure.taken) {
      self_.taken.insert(number);
    }
  }

  Record next = record;
  if (in_record_) {
    *std::ranges::find(next.replicas, self_.id, &Replica::id) = self_;
  } else {
    next.replicas.push_back(self_);
  }
  const std::set<std::string> gone = detector_.gone(record.replicas, self_);
  std::erase_if(next.replicas, [&gone](const Replica& each) { return gone.contains(each.id); });
  return next;
}

void Publisher::give_numbers(Record& record, const View& view, Problems& problems) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  for (const auto& [name, shortage] : assign_numbers(record, view, range_, now)) {
    short_of_numbers_ = true;
    problems.add(service_reference(name, view.services.at(name).uid), "NoPrivatePort",
                 fmt::format("a port of it gets no calls: {} of cluster.ports ({}-{}); a number "
                             "comes free {} after its last use",
                             shortage == Shortage::share ? "its namespace has used up its share"
                                                         : "there is no free number",
                             range_.first, range_.last, rouse::describe(number_rest)));
  }
}

Transition::Standing Publisher::standing(const Record& record, const View& view,
                                         const std::vector<SliceChange>& plan) const {
  if (!record_.refusal().empty()) {
    return {};  // Nothing will change, so there is nothing to wait for.
  }
  const Replica* recorded = record.find(self_.id);
  Transition::Standing standing{
      .recorded = recorded != nullptr && recorded->stage == self_.stage,
      .has_successor = std::ranges::any_of(record.replicas, [this](const Replica& each) {
        return each.id != self_.id && each.stage == Replica::Stage::serving;
      })};
  const auto lists_self = [this](const Slice& slice) {
    return slice.addresses.contains(address_) &&
           std::ranges::any_of(slice.ports, [this](const kube::Port& port) {
             return self_.listening.contains(port.number);
           });
  };
  for (const auto& [name, found] : view.slices) {
    standing.listed_in += lists_self(found.content) ? 1U : 0U;
  }
  for (const SliceChange& change : plan) {
    if (!change.version.empty() && change.content && lists_self(*change.content) &&
        !lists_self(view.slices.at(change.service).content)) {
      ++standing.missing_from;
    }
  }
  return standing;
}

void Publisher::on_slice_refused(const SliceChange& change, const kube::Error& error) {
  if (!change.content || error.namespace_is_terminating()) {
    return;
  }
  if (slice_refusals_.size() > most_numbers) {
    slice_refusals_.clear();  // Some are of Services that have gone.
  }
  const std::string& uid = change.content->service_uid;
  if (std::exchange(slice_refusals_[uid], error.message) != error.message) {
    Log().warn("Service {}: {}", change.service.text(), error.message);
    cluster_.events.record(
        service_reference(change.service, uid),
        {.warning = true, .reason = "SliceNotWritten", .message = error.message});
  }
}

// The writer speaks for all, but for what only one replica can know.
void Publisher::report(Problems problems) {
  const Replica* writer = record_.read().writer();
  if (!transition_.takes_part() || (beacon_ && writer != nullptr && writer->id != self_.id)) {
    problems = {};
  }
  for (const auto& [number, failure] : sockets_.failures()) {
    problems.add(service_reference(failure.port.service, failure.port.service_uid), "PortNotBound",
                 fmt::format("{}; {}", failure.message,
                             failure.taken ? "the port gets another number"
                                           : "that replica of rouse gets none of its calls"));
  }
  if (!obstacle_.empty()) {
    for (const PrivatePort& port : ports_) {
      problems.add(service_reference(port.service, port.service_uid), "NoPrivatePort", obstacle_);
    }
  }
  for (const auto& [uid, known] : problems.by_uid()) {
    for (const Problem& problem : known.problems) {
      if (reported_.has(uid, problem)) {
        continue;
      }
      if (problem.message != obstacle_) {
        Log().warn("Service {}/{}: {}", known.object.namespace_name, known.object.name,
                   problem.message);
      }
      cluster_.events.record(
          known.object,
          {.warning = true, .reason = std::string(problem.reason), .message = problem.message});
    }
  }
  reported_ = std::move(problems);
}

void Publisher::log_obstacle(const std::string& obstacle) {
  if (std::exchange(obstacle_, obstacle) != obstacle && !obstacle.empty()) {
    Log().error("cannot serve intercepted Services or Gateways: {}", obstacle);
  }
}

}  // namespace rouse::config::ports
