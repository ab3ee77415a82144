#include "activator/peers/status_board.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "activator/peers/viewer.h"
#include "activator/status/digest.h"
#include "base/log/log.h"
#include "base/text/printable.h"
#include "base/text/text.h"
#include "config/model/service.h"
#include "kube/json_text.h"

namespace rouse::activator {
namespace {

// A new state is looked at soon, and a state that passes within this is never written.
constexpr Duration board_settling = 1s;
// A service under load has news ten times a second.
constexpr Duration board_look_pause = 5s;
constexpr Duration board_drift_interval = 30s;
// A large ConfigMap is written less often, so that one namespace costs no more than this.
constexpr size_t board_bytes_a_second = 10'000;
constexpr size_t longest_board_key = 253;

// "deployment.web" for "shop/deployments.apps/web".
std::string board_key_of(const Status& status, const config::Kubernetes& driver) {
  if (status.workload.empty()) {
    return "service." + (driver.service.empty() ? status.settings->name : driver.service);
  }
  std::string key = status.workload.substr(status.workload.find('/') + 1);
  for (const std::string_view kind : {"deployment", "statefulset"}) {
    if (const std::string resource = fmt::format("{}s.apps/", kind); key.starts_with(resource)) {
      key.replace(0, resource.size() - 1, kind);
    }
  }
  return key;
}

std::string as_config_map_key(std::string key) {
  std::ranges::replace_if(
      key, [](char c) { return !is_alphanumeric(c) && c != '-' && c != '_'; }, '.');
  return key.substr(0, longest_board_key);
}

// Such as a quota's, or that of an admission webhook which is down. It must not delay the others.
bool is_of_one_namespace(const kube::Error& error) {
  return (error.refusal() && error.status != 401) || error.status == 500;
}

}  // namespace

StatusBoard::StatusBoard(Clock& clock, std::string manager, Io io)
    : clock_(clock),
      manager_(std::move(manager)),
      io_(std::move(io)),
      look_timer_(clock, [this] { look(); }),
      write_timer_(clock, [this] { write(); }) {}

void StatusBoard::set_leading(bool leading) {
  leading_ = leading;
  pages_.clear();
  due_looks_.clear();
  due_writes_.clear();
  backlog_.clear();
  writing_.reset();
  set_timers();
}

void StatusBoard::note(const config::Service& service, State state) {
  const auto* driver = std::get_if<config::Kubernetes>(&service.driver);
  if (!leading_ || driver == nullptr || !service.scaled()) {
    return;
  }
  Line& line = pages_[driver->namespace_name].lines[service.name];
  const Instant soon = clock_.now() + board_settling;
  const Instant due = state != line.state || line.text.empty()
                          ? soon
                          : std::max(soon, line.looked_at + board_look_pause);
  if (due < line.due) {
    look_by(due, {driver->namespace_name, service.name}, line);
    set_timers();
  }
}

// On whole steps, so that services share their looks.
void StatusBoard::look_by(Instant time, const Place& place, Line& line) {
  due_looks_.erase({line.due, place});
  line.due = Sample::start_of(time, board_settling / 4);
  due_looks_.emplace(line.due, place);
}

void StatusBoard::look() {
  Look look{.audience = Audience::machine};
  std::vector<Place> places;
  while (!due_looks_.empty() && due_looks_.begin()->first <= clock_.now() &&
         places.size() < Viewer::most_names) {
    const Place& place = places.emplace_back(due_looks_.extract(due_looks_.begin()).value().second);
    pages_.at(place.first).lines.at(place.second).due = end_of_time;
    look.services.push_back(place.second);
  }
  looking_ = true;
  io_.look(look, lifeline_.guard([this, places](const Sight& sight) {
    looking_ = false;
    for (const Place& place : places) {
      const auto found = sight.services.find(place.second);
      take(place, found == sight.services.end() ? nullptr : &found->second);
    }
    set_timers();
  }));
}

void StatusBoard::take(const Place& place, const Status* status) {
  const auto page = pages_.find(place.first);
  if (page == pages_.end() || !page->second.lines.contains(place.second)) {
    return;  // The lead has changed meanwhile.
  }
  Line& line = page->second.lines.at(place.second);
  const auto* driver =
      status != nullptr ? std::get_if<config::Kubernetes>(&status->settings->driver) : nullptr;
  if (driver == nullptr || driver->namespace_name != place.first || !status->settings->scaled()) {
    if (line.due == end_of_time) {  // Otherwise it may have come back already.
      page->second.lines.erase(place.second);
      queue(place.first, page->second);
    }
    return;
  }
  line.looked_at = clock_.now();
  if (!status->synced || status->exiting) {
    return;
  }
  const Digest digest = Digest::of(*status);
  std::string key = as_config_map_key(board_key_of(*status, *driver));
  std::string text = printable(digest.text).substr(0, longest_text);
  if (key != line.key || text != line.text) {
    if (!line.text.empty() || status->state != State::asleep || page->second.written != 0) {
      queue(place.first, page->second);
    } else if (!page->second.queued) {
      backlog_.insert(place.first);
    }
    line.key = std::move(key);
    line.text = std::move(text);
  }
  line.state = status->state;
  if (digest.may_drift && line.due == end_of_time) {
    look_by(clock_.now() + board_drift_interval, place, line);
  }
}

void StatusBoard::queue(const std::string& name, Page& page) {
  backlog_.erase(name);
  if (!std::exchange(page.queued, true)) {
    due_writes_.emplace(std::max(page.rests_until, clock_.now() + write_pause), name);
  }
}

std::map<std::string, std::string> StatusBoard::Page::data() const {
  std::vector<const Line*> known;
  for (const auto& [service, line] : lines) {
    if (!line.text.empty()) {
      known.push_back(&line);
    }
  }
  std::ranges::sort(known, {}, [](const Line* line) {
    return std::tuple(line->state == State::asleep, longest_text - line->text.size(),
                      std::string_view(line->key));
  });
  // Of the services that share a workload, the one that has most to say speaks for it.
  std::map<std::string, std::string> texts;
  for (const Line* line : known) {
    if (texts.size() < most_workloads || texts.contains(line->key)) {
      texts.try_emplace(line->key, line->text);
    } else {
      texts["more"] =
          fmt::format("only {} workloads are listed, those that are asleep last", most_workloads);
    }
  }
  return texts;
}

void StatusBoard::write() {
  const bool has_news = !due_writes_.empty() && due_writes_.begin()->first <= clock_.now();
  const std::string name = has_news ? due_writes_.extract(due_writes_.begin()).value().second
                                    : backlog_.extract(backlog_.begin()).value();
  Page& page = pages_.at(name);
  page.queued = false;
  // A new leader's first write would otherwise remove the keys that it has yet to look at.
  const auto unseen = [](const auto& entry) { return entry.second.looked_at == Instant{}; };
  if (clock_.now() < page.rests_until ||
      (page.written == 0 && std::ranges::any_of(page.lines, unseen))) {
    queue(name, page);
    set_timers();
    return;
  }
  const std::map<std::string, std::string> data = page.data();
  std::string body = kube::json_text(
      {{"apiVersion", "v1"},
       {"kind", "ConfigMap"},
       {"metadata",
        {{"name", object_name}, {"labels", {{"app.kubernetes.io/managed-by", "rouse"}}}}},
       {"data", data}});
  const size_t hash = std::hash<std::string>()(body);
  if (hash == page.written || (data.empty() && !page.lines.empty() && page.written == 0)) {
    on_written(name, std::nullopt);
    return;
  }
  page.written = hash;
  page.rests_until =
      clock_.now() + std::max<Duration>(namespace_pause, body.size() / board_bytes_a_second * 1s);
  writing_ = io_.send({.verb = kube::Request::Verb::apply,
                       .resource = kube::resources::config_maps,
                       .namespace_name = name,
                       .name = object_name,
                       .query = {{"fieldManager", manager_}, {"force", "true"}},
                       .body = std::move(body)},
                      [this, name](const std::optional<kube::Error>& error) {
                        const bool outage = error && !is_of_one_namespace(*error);
                        rests_until_ = clock_.now() + (outage ? error_pauses_.next() : write_pause);
                        if (!outage) {
                          error_pauses_.reset();
                        }
                        on_written(std::string(name), error);
                      });
}

void StatusBoard::on_written(const std::string& name, const std::optional<kube::Error>& error) {
  writing_.reset();
  Page& page = pages_.at(name);
  const bool refused = error && is_of_one_namespace(*error);
  if (refused) {
    page.rests_until = clock_.now() + page.refusal_pauses.next();
    if (error->status != 404 && !error->namespace_is_terminating() &&
        !std::exchange(warned_, true)) {
      Log().info("kubectl cannot show the workloads' states in the ConfigMap {}: {}", object_name,
                 error->message);
    }
  } else {
    page.refusal_pauses.reset();
  }
  if (error) {
    page.written = 1;  // Whatever is there, it is not known to be this.
  }
  if (page.lines.empty() && !page.queued && (!error || refused)) {
    pages_.erase(name);
  } else if (error) {
    queue(name, page);
  }
  set_timers();
}

void StatusBoard::set_timers() {
  look_timer_.start_at(looking_ || due_looks_.empty() ? end_of_time : due_looks_.begin()->first);
  Instant next_write = due_writes_.empty() ? end_of_time : due_writes_.begin()->first;
  if (!backlog_.empty()) {
    next_write = clock_.now();
  }
  write_timer_.start_at(writing_ ? end_of_time : std::max(next_write, rests_until_));
}

}  // namespace rouse::activator
