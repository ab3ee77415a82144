#include "app/admin/status_json.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <variant>

#include "activator/probe/ready_command.h"
#include "activator/status/pollers.h"
#include "config/model/route_options.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

using Json = nlohmann::ordered_json;

double to_six_decimals(double value) { return std::round(value * 1e6) / 1e6; }

Json describe_as_json(std::chrono::duration<double> span) { return to_six_decimals(span.count()); }

Json describe_as_json(Instant time) { return timestamp(to_wall_time(time)); }

Json describe_as_json(const activator::Visit& visit) {
  return {{"time", describe_as_json(visit.time)},
          {"client", visit.client.text()},
          {"method", visit.method},
          {"path", visit.path},
          {"user_agent", visit.user_agent}};
}

Json describe_as_json(const activator::DatedFailure& dated) {
  return {{"time", describe_as_json(dated.time)},
          {"cause", dated.failure.cause},
          {"output", dated.failure.output}};
}

Json describe_as_json(const activator::Wake& wake) {
  Json json;
  json["time"] = describe_as_json(wake.began);
  json["result"] = activator::Wake::result_names.at(static_cast<size_t>(wake.result));
  json["seconds"] = describe_as_json(wake.duration);
  Json& phases = json["phases"];
  for (size_t phase = 0; const std::string_view name : activator::Wake::phase_names) {
    phases[name] = describe_as_json(wake.phases.at(phase++));
  }
  return json;
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? describe_as_json(*value) : Json();
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json backends_as_json(const activator::Status& status) {
  Json backends = Json::array();
  for (const activator::BackendStatus& backend : status.backends) {
    if (backend.address &&
        (backend.ready || backend.dozing || backend.in_flight > 0 || !backend.busy.empty())) {
      backends.push_back({{"address", backend.address->text()},
                          {"in_flight", backend.in_flight},
                          {"busy", !backend.busy.empty()},
                          {"busy_reading", backend.busy.empty() ? Json() : Json(backend.busy)},
                          {"draining", backend.draining},
                          {"dozing", backend.dozing}});
    }
  }
  return backends;
}

Json doze_as_json(const activator::DozeStatus& doze) {
  if (!doze.enabled) {
    return {};
  }
  return {{"active", doze.active},
          {"dozes_at", or_null(doze.due)},
          {"paged_out_bytes", doze.paged_out ? Json(doze.paged_out->bytes) : Json()},
          {"page_out_obstacle", doze.paged_out ? text_or_null(doze.paged_out->why_none) : Json()},
          {"dozes", doze.tally.dozes},
          {"resumes", doze.tally.resumes},
          {"last_resume_seconds", or_null(doze.tally.last_resume)},
          {"pause_failure", text_or_null(doze.pause_fault)},
          {"resume_failure", text_or_null(doze.resume_fault)}};
}

Json interception_as_json(const config::Service& service) {
  using enum config::Tenancy::Interception;
  const auto interception = service.tenancy ? service.tenancy->interception : none;
  if (interception == none) {
    return {};
  }
  return interception == leaving ? "leaving" : "intercepted";
}

Json saved_as_json(const activator::Status& status) {
  Json saved = Json::object();
  if (status.first_of_workload) {
    for (const auto& [resource, amount] : status.saved) {
      saved[resource] = to_six_decimals(amount);
    }
  }
  return saved;
}

Json recent_load_as_json(const activator::Status& status) {
  Json load = Json::array();
  for (const double step : status.lately.load) {
    load.push_back(to_six_decimals(step));
  }
  return load;
}

void add_totals(Json& json, const activator::Status& status) {
  uint64_t requests = 0;
  for (const auto& outcome : status.usage.requests.outcomes) {
    requests += outcome.count;
  }
  json["requests"] = requests;
  json["request_seconds"] = describe_as_json(status.usage.requests.duration.sum);
  Json& wakes = json["wakes"];
  for (size_t result = 0; const std::string_view name : activator::Wake::result_names) {
    wakes[name] = status.wakes.results.at(result++);
  }
  json["asleep_seconds"] = describe_as_json(status.time_asleep);
  json["saved"] = saved_as_json(status);
}

void add_traffic(Json& json, const activator::Status& status) {
  json["oldest_request"] = or_null(status.usage.oldest);
  Json& pollers = json["pollers"] = Json::array();
  for (const activator::Poller& poller : find_pollers(status.usage.visitors, status.time)) {
    pollers.push_back({{"every_seconds", describe_as_json(poller.period)},
                       {"request", describe_as_json(poller.latest)}});
  }
  json["recent_load"] = recent_load_as_json(status);
}

Json describe_as_json(const activator::TimelineEntry& entry, BackendOutput output) {
  const bool shown = output == BackendOutput::shown;
  return {
      {"time", describe_as_json(entry.time)},
      {"kind", activator::TimelineEntry::kind_names.at(static_cast<size_t>(entry.kind))},
      {"failed", entry.failed},
      {"text", shown ? std::string_view(entry.text) : activator::before_ready_output(entry.text)},
      {"request", or_null(entry.request)},
      {"by", shown ? text_or_null(entry.by) : Json()},
      {"wake", or_null(entry.wake)}};
}

Json names_in(const std::map<std::string, std::string>& matchers) {
  Json names = Json::array();
  for (const auto& [name, value] : matchers) {
    names.push_back(name);
  }
  return names;
}

Json guards_as_json(const config::RouteOptions& options) {
  Json guards = Json::array();
  for (const auto& [name, set] :
       {std::pair{"allow", options.allow.has_value()}, std::pair{"deny", options.deny.has_value()},
        std::pair{"auth", options.auth.has_value()},
        std::pair{"rate", options.rate || options.nginx_limits},
        std::pair{"max_body", options.max_body > 0U}}) {
    if (set) {
      guards.push_back(name);
    }
  }
  return guards;
}

Json describe_as_json(const InboundRoute& inbound) {
  const config::Route& route = inbound.route;
  Json json{{"kind", inbound.kind},
            {"via", text_or_null(inbound.via)},
            {"host", text_or_null(route.host)},
            {"path", nullptr},
            {"match", nullptr},
            {"methods", route.methods},
            {"models", route.models},
            {"headers", names_in(route.headers)},
            {"query", names_in(route.query)},
            {"share", to_six_decimals(inbound.share)},
            {"mirror", inbound.mirror},
            {"guards", guards_as_json(*route.options)}};
  if (inbound.kind == "http") {
    const char* plain = route.exact ? "exact" : "prefix";
    json["path"] = route.regex.empty() ? route.path : route.regex;
    json["match"] = route.regex.empty() ? plain : "regex";
  }
  return json;
}

void withhold_output(Json& service) {
  const auto cut = [](Json& text) {
    text = std::string(activator::before_ready_output(text.get_ref<const std::string&>()));
  };
  cut(service["why"]);
  if (Json& obstacle = service["sleep_obstacle"]; !obstacle.is_null()) {
    cut(obstacle);
  }
  if (Json& failure = service["last_failure"]; !failure.is_null()) {
    cut(failure["cause"]);
    failure["output"] = "";
  }
}

// Member by member, which copies less than a list in braces does.
Json describe_as_json(const activator::Status& status, BackendOutput output) {
  const auto& wakes = status.wakes.recent;
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(40);
  json["name"] = status.settings->name;
  json["state"] = name_of(status.state);
  json["desired"] = status.desired;
  json["ready"] = status.ready;
  json["in_flight"] = status.usage.in_flight;
  json["held"] = status.usage.held;
  json["why"] = explain(status);
  json["backends"] = backends_as_json(status);
  json["sleeps_at"] = or_null(status.sleeps_at);
  json["sleep_obstacle"] = text_or_null(obstacle_to_sleep(status));
  json["doze"] = doze_as_json(status.doze);
  json["woken_by"] = or_null(status.woken_by);
  json["last_request"] = or_null(status.usage.last_visit);
  json["last_failure"] = or_null(status.last_failure);
  json["scaled"] = status.scaled;
  json["has_busy_checks"] =
      !status.checks.empty() || (status.settings->scaled() && status.settings->busy.any());
  json["wake_pending"] = status.usage.waking;
  json["overdue"] = status.state == activator::State::waking && !status.usage.waking &&
                    status.time > after(status.since, status.settings->ready.timeout);
  json["workload_size"] = status.workload_size ? Json(*status.workload_size) : Json();
  json["pinned_until"] = or_null(status.pinned_until);
  json["kept_up_by"] = status.kept_up_by.empty() ? Json() : Json(status.kept_up_by);
  json["pool"] = status.settings->pool ? Json(*status.settings->pool) : Json();
  json["devices"] = status.devices;
  const auto* kubernetes = std::get_if<config::Kubernetes>(&status.settings->driver);
  json["namespace"] = kubernetes != nullptr ? Json(kubernetes->namespace_name) : Json();
  json["environment"] = status.environment.empty() ? Json() : Json(status.environment);
  json["parked"] = status.parked;
  json["still_down"] = status.still_down.empty() ? Json() : Json(status.still_down);
  json["interception"] = interception_as_json(*status.settings);
  json["load"] = status.scaled && status.scale.max ? Json(to_six_decimals(status.load)) : Json();
  json["last_wake"] = wakes.empty() ? Json() : describe_as_json(wakes.back());
  json["has_output"] = status.has_output;
  json["unheard"] = status.unheard;
  add_traffic(json, status);
  add_totals(json, status);
  if (output == BackendOutput::withheld) {
    withhold_output(json);
  }
  return json;
}

// What a row of the dashboard shows. For a service that sleeps, it is a fifth of the whole.
Json brief_json(const activator::Status& status, BackendOutput output) {
  const std::string why = explain(status);
  Json json{{"name", status.settings->name},
            {"state", name_of(status.state)},
            {"scaled", status.scaled},
            {"why", output == BackendOutput::shown ? std::string_view(why)
                                                   : activator::before_ready_output(why)}};
  const auto add = [&json](const char* key, Json value) {
    if (!value.empty() && value != 0) {
      json[key] = std::move(value);
    }
  };
  add("desired", status.desired);
  add("ready", status.ready);
  add("in_flight", status.usage.in_flight);
  add("held", status.usage.held);
  add("pinned_until", or_null(status.pinned_until));
  add("environment", text_or_null(status.environment));
  if (!status.wakes.recent.empty()) {
    add("last_wake", describe_as_json(status.wakes.recent.back()));
  }
  add("recent_load", recent_load_as_json(status));
  add("asleep_seconds", describe_as_json(status.time_asleep));
  add("saved", saved_as_json(status));
  return json;
}

// In ASCII, so that no control reaches a terminal. Paths and a backend's output need not be UTF-8.
std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

proxy::LocalResponse json_response(unsigned status, const Json& body) {
  return {.status = status, .content_type = "application/json", .body = json_text(body, 2) + '\n'};
}

}  // namespace

proxy::LocalResponse json_service(const activator::Status& status, BackendOutput output) {
  Json json = describe_as_json(status, output);
  Json& wakes = json["recent_wakes"] = Json::array();
  for (const activator::Wake& wake : status.wakes.recent) {
    wakes.push_back(describe_as_json(wake));
  }
  return json_response(200, json);
}

std::string json_list_entry(const activator::Status& status, BackendOutput output, Detail detail) {
  return json_text(
      detail == Detail::brief ? brief_json(status, output) : describe_as_json(status, output), -1);
}

std::string json_replicas(const std::vector<activator::PeerStatus>& peers, BackendOutput output) {
  Json list = Json::array();
  for (const activator::PeerStatus& peer : peers) {
    Json refusal;
    if (peer.refused_reload) {
      refusal = {{"time", describe_as_json(peer.refused_reload->time)},
                 {"errors", output == BackendOutput::shown ? Json(peer.refused_reload->errors)
                                                           : Json::array()}};
    }
    list.push_back({{"name", peer.name},
                    {"leader", peer.leading},
                    {"started", text_or_null(peer.started)},
                    {"error", text_or_null(peer.error)},
                    {"refused_reload", refusal}});
  }
  return json_text(list, -1);
}

proxy::LocalResponse json_history(const activator::Status& status,
                                  const activator::History& history, size_t span,
                                  BackendOutput output) {
  const activator::Span& chosen = activator::history_spans.at(span);
  Json json{{"start", describe_as_json(chosen.start(status.time))},
            {"step_seconds", chosen.step / 1s}};
  for (const activator::Sample& step : history.series.at(span).in_full(chosen, status.time)) {
    json["load"].push_back(to_six_decimals(load_of(step, status.time)));
    json["requests"].push_back(step.requests);
    json["failed"].push_back(step.failed());
    json["refused"].push_back(step.refused());
    json["backends"].push_back(step.backends);
  }
  Json& timeline = json["timeline"] = Json::array();
  for (const activator::TimelineEntry& entry : history.timeline) {
    timeline.push_back(describe_as_json(entry, output));
  }
  json["unheard"] = status.unheard;
  return {.content_type = "application/json", .body = json_text(json, -1) + '\n'};
}

proxy::LocalResponse json_routes(const std::vector<InboundRoute>& routes) {
  Json list = Json::array();
  for (const InboundRoute& route : routes) {
    list.push_back(describe_as_json(route));
  }
  return json_response(200, {{"routes", list}});
}

proxy::LocalResponse json_output(const activator::OutputHistory::Excerpt& excerpt) {
  return json_response(200,
                       {{"lines", excerpt.lines},
                        {"missed", excerpt.missed},
                        {"cursor", fmt::format("{}-{}", excerpt.end.history, excerpt.end.line)}});
}

proxy::LocalResponse json_reloaded(std::string_view summary,
                                   const std::vector<std::string>& warnings) {
  return json_response(200, {{"summary", summary}, {"warnings", warnings}});
}

proxy::LocalResponse json_upgraded(int pid, std::string_view version) {
  return json_response(200, {{"pid", pid}, {"version", version}});
}

proxy::LocalResponse json_certificates(const std::vector<certs::acme::Status>& certificates) {
  const auto date = [](const std::optional<WallTime>& time) {
    return time ? Json(timestamp(*time)) : Json();
  };
  Json list = Json::array();
  for (const certs::acme::Status& status : certificates) {
    list.push_back({{"host", status.host},
                    {"directory", status.directory},
                    {"state", name_of(status.state)},
                    {"why", status.why},
                    {"expires", date(status.expires)},
                    {"next_order", date(status.next_order)},
                    {"error", status.error.empty() ? Json() : Json(status.error)}});
  }
  return json_response(200, {{"certificates", list}});
}

proxy::LocalResponse json_gateways(const std::set<std::string>& services) {
  Json list = Json::array();
  for (const std::string& service : services) {
    list.push_back({{"service", service}});
  }
  return json_response(200, {{"gateways", list}});
}

proxy::LocalResponse json_error(unsigned status, std::string_view message) {
  return json_response(status, {{"error", message}});
}

proxy::LocalResponse json_refusal(std::string_view message, bool needs_force) {
  return json_response(409, {{"error", message}, {"needs_force", needs_force}});
}

proxy::LocalResponse json_wrong_method(std::string_view allowed) {
  auto response = json_error(405, fmt::format("this path takes only {}", allowed));
  response.fields.add("Allow", allowed);
  return response;
}

}  // namespace rouse::app
