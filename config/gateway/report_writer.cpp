#include "config/gateway/report_writer.h"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/log/log.h"
#include "kube/json_text.h"
#include "kube/watches.h"

namespace rouse::config::gateway {
namespace {

// An object that has needed no write for this long is not being fought over.
constexpr Duration report_truce = 2min;
// For the watch to bring a new Service.
constexpr Duration service_echo_timeout = 2s;

kube::Request request_to_write(const OwnedService& service) {
  return {.verb = kube::Request::Verb::apply,
          .resource = kube::resources::services,
          .namespace_name = service.name.namespace_name,
          .name = service.name.name,
          .query = {{"fieldManager", "rouse"}, {"force", "true"}},
          .body = service.manifest()};
}

kube::Request request_to_write(const kube::Reference& abandoned) {
  return {.verb = kube::Request::Verb::erase,
          .resource = kube::resources::services,
          .namespace_name = abandoned.namespace_name,
          .name = abandoned.name,
          .body = kube::json_text({{"preconditions", {{"uid", abandoned.uid}}}})};
}

kube::Request request_to_write(const StatusUpdate& update) {
  return {.verb = kube::Request::Verb::patch,
          .resource = resource_of(update.kind),
          .namespace_name = update.object.namespace_name,
          .name = update.object.name,
          .subresource = "status",
          .body = update.patch(std::chrono::system_clock::now())};
}

}  // namespace

void ReportWriter::carry_out(const Report& report) {
  wanted_.clear();
  std::set<const History*> in_force;
  const auto want = [&](Subject subject, Change change) {
    const auto known = histories_.find(subject);
    if (known != histories_.end() && known->second.settled && known->second.sent == change) {
      in_force.insert(&known->second);
    } else {
      wanted_.emplace(std::move(subject), std::move(change));
    }
  };
  for (const OwnedService& service : report.services) {
    want({service.name.namespace_name, std::nullopt, service.name.name}, service);
  }
  for (const kube::Reference& service : report.abandoned) {
    want({service.namespace_name, std::nullopt, service.name}, service);
  }
  for (const StatusUpdate& update : report.statuses) {
    want({update.object.namespace_name, update.kind, update.object.name}, update);
  }

  const Instant calm_since = client_.loop().now() - report_truce;
  std::erase_if(histories_, [&](const auto& entry) {
    return entry.second.pace.not_before < calm_since && !in_force.contains(&entry.second) &&
           !calls_.contains(entry.first);
  });
  std::erase_if(forbidden_,
                [calm_since](const auto& entry) { return entry.second.not_before < calm_since; });
  write_next();
}

void ReportWriter::stop() {
  calls_.clear();
  wanted_.clear();
  histories_.clear();
  timer_.stop();
}

Instant ReportWriter::due_at(const Subject& subject) const {
  if (calls_.contains(subject)) {
    return end_of_time;
  }
  Instant due = outage_.not_before;
  if (const auto known = histories_.find(subject); known != histories_.end()) {
    due = std::max(due, known->second.pace.not_before);
  }
  if (const auto forbidden = forbidden_.find({subject.namespace_name, subject.kind, ""});
      forbidden != forbidden_.end()) {
    due = std::max(due, forbidden->second.not_before);
  }
  return due;
}

void ReportWriter::write_next() {
  const Instant now = client_.loop().now();
  while (calls_.size() < most_at_once) {
    Instant soonest = end_of_time;
    const auto is_due = [&](const auto& entry) {
      soonest = std::min(soonest, due_at(entry.first));
      return soonest <= now;
    };
    const auto turn = wanted_.lower_bound({.namespace_name = last_turn_ + '\0'});
    auto next = std::find_if(turn, wanted_.end(), is_due);
    if (soonest > now) {
      next = std::find_if(wanted_.begin(), turn, is_due);
    }
    if (soonest > now) {
      timer_.start_at(soonest);
      return;
    }
    write(next->first, next->second);
  }
}

void ReportWriter::write(const Subject& subject, const Change& change) {
  History& history = histories_[subject];
  // The waits grow only while the same thing is written again, as when another controller undoes
  // it.
  const auto* update = std::get_if<StatusUpdate>(&change);
  const auto* earlier = std::get_if<StatusUpdate>(&history.sent);
  if (update != nullptr && earlier != nullptr ? update->status != earlier->status
                                              : change != history.sent) {
    history.pace.waits.reset();
  }
  history.pace.not_before = client_.loop().now() + history.pace.waits.next();
  history.sent = change;
  history.settled = false;
  last_turn_ = subject.namespace_name;
  calls_[subject] =
      client_.send(std::visit([](const auto& each) { return request_to_write(each); }, change),
                   [this, subject](const kube::Reply& reply) { on_reply(subject, reply); });
}

void ReportWriter::on_reply(const Subject& subject, const kube::Reply& reply) {
  History& history = histories_.at(subject);
  const auto* service = std::get_if<OwnedService>(&history.sent);
  if (reply.error && reply.error->status != 404 && reply.error->status != 409) {
    on_failure(subject, history, *reply.error);
  } else if (service != nullptr && service->uid.empty()) {
    // If it is deleted before a round has seen it, no report will differ from this one.
    history.pace.not_before =
        std::max(history.pace.not_before, client_.loop().now() + service_echo_timeout);
  } else {
    // The watch will bring what has become of it.
    history.settled = true;
    outage_.waits.reset();
    if (const auto want = wanted_.find(subject);
        want != wanted_.end() && want->second == history.sent) {
      wanted_.erase(want);
    }
  }
  calls_.erase(subject);
  write_next();
}

void ReportWriter::on_failure(const Subject& subject, History& history, const kube::Error& error) {
  if (!error.refusal() || error.status == 401 || error.status == 403) {
    Pace& pace =
        error.status == 403 ? forbidden_[{subject.namespace_name, subject.kind, ""}] : outage_;
    pace.not_before = client_.loop().now() + std::max(pace.waits.next(), error.pause_asked_for());
  }
  if (error.namespace_is_terminating()) {
    return;
  }
  const auto* service = std::get_if<OwnedService>(&history.sent);
  if (service == nullptr || !error.refusal()) {
    if (std::exchange(warned_of_, error.status) != error.status) {
      Log().warn("cannot keep the objects of Gateway API up to date: {}", error.message);
    }
  } else if (std::exchange(history.refusal, error.message) != error.message) {
    Log().warn("Gateway {}/{}: {}", subject.namespace_name, service->gateway.name, error.message);
    events_.record(service->gateway,
                   {.warning = true, .reason = "ServiceNotWritten", .message = error.message});
  }
}

}  // namespace rouse::config::gateway
