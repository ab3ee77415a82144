#include "app/cli/admin_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "app/cli/service_filter.h"
#include "base/text/url_path.h"

namespace rouse::app {
namespace {

using Answer = nlohmann::ordered_json;

constexpr size_t longest_answer = size_t{256} << 20;
constexpr int deepest_answer = 16;

// Copying and printing JSON recurse. The parser's own hook for this is quadratic in a list's
// length.
bool nests_too_deeply(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (size_t place = 0; place < json.size() && depth <= deepest_answer; ++place) {
    const char c = json[place];
    if (c == '\\') {
      ++place;
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
  }
  return depth > deepest_answer;
}

// Gives what `read` makes of the body, which may come from some other program's port.
auto read_answer(const std::string& body, const HostPort& address, const auto& read) try {
  return read(nests_too_deeply(body) ? Answer() : Answer::parse(body));
} catch (const Answer::exception&) {
  throw std::runtime_error(fmt::format(
      "what answers at {} is not the admin port of this version of rouse", address.text()));
}

std::string describe_seconds(const Answer& seconds) {
  const std::chrono::duration<double> span(std::clamp(seconds.get<double>(), 0.0, 1e9));
  return describe(std::chrono::round<Duration>(span));
}

ServiceView view_of(const Answer& json) {
  ServiceView view{.name = json.at("name"),
                   .state = json.at("state"),
                   .why = json.at("why"),
                   .desired = json.at("desired"),
                   .ready = json.at("ready"),
                   .in_flight = json.at("in_flight"),
                   .held = json.at("held"),
                   .scaled = json.at("scaled"),
                   .has_busy_checks = json.at("has_busy_checks"),
                   .wake_pending = json.at("wake_pending"),
                   .overdue = json.at("overdue"),
                   .workload_at_zero = json.at("workload_size") == 0,
                   .good_wakes = json.at("wakes").at("ready")};
  if (const auto doze = json.find("doze"); doze != json.end() && !doze->is_null()) {
    view.paused = doze->at("active");
    view.resumes = doze->at("resumes");
    view.last_resume = view.resumes > 0 ? describe_seconds(doze->at("last_resume_seconds")) : "";
  }
  if (const Answer& wake = json.at("last_wake"); !wake.is_null() && wake.at("result") == "ready") {
    std::vector<std::string> phases;
    for (const auto& [phase, seconds] : wake.at("phases").items()) {
      phases.push_back(fmt::format("{} {}", phase, describe_seconds(seconds)));
    }
    view.last_wake =
        fmt::format("{} ({})", describe_seconds(wake.at("seconds")), fmt::join(phases, ", "));
  }
  view.last_wake_failed = !json.at("last_wake").is_null() && view.last_wake.empty();
  view.parked = json.value("parked", false);
  // Each may be null, or unknown to an older rouse.
  for (const auto& [key, text] :
       {std::pair{"pinned_until", &view.pinned_until},
        std::pair{"interception", &view.interception}, std::pair{"namespace", &view.namespace_name},
        std::pair{"environment", &view.environment}, std::pair{"still_down", &view.still_down}}) {
    if (const Answer value = json.value(key, Answer()); !value.is_null()) {
      value.get_to(*text);
    }
  }
  if (const Answer& failure = json.at("last_failure"); !failure.is_null()) {
    failure.at("cause").get_to(view.failure);
    failure.at("output").get_to(view.failure_output);
  }
  return view;
}

std::vector<ServiceView> views_of(const Answer& json) {
  std::vector<ServiceView> views(json.at("services").size());
  std::transform(json.at("services").begin(), json.at("services").end(), views.begin(), view_of);
  return views;
}

// An older rouse tells of no replicas.
std::vector<std::string> replica_troubles_in(const Answer& json) {
  const Answer replicas = json.value("replicas", Answer::array());
  std::vector<std::string> lines;
  for (const Answer& replica : replicas) {
    const std::string name = replica.at("name");
    if (const Answer& error = replica.at("error"); !error.is_null()) {
      lines.push_back(fmt::format("Replica {} could not be heard, so its requests are left out: {}",
                                  name, error.get<std::string>()));
    }
    if (const Answer& refusal = replica.at("refused_reload"); !refusal.is_null()) {
      const std::vector<std::string> errors = refusal.at("errors");
      lines.push_back(
          fmt::format("Reload refused{} at {}, so the running settings are not those of the file{}",
                      replicas.size() > 1 ? " by replica " + name : "",
                      refusal.at("time").get<std::string>(), errors.empty() ? "" : ":"));
      for (const std::string& error : errors) {
        lines.push_back("  " + error);
      }
    }
  }
  return lines;
}

std::string error_in(const HttpResponse& response, const HostPort& address) {
  return read_answer(response.body, address,
                     [](const Answer& json) { return json.at("error").get<std::string>(); });
}

}  // namespace

std::vector<ServiceView> AdminClient::services(Duration timeout) {
  return read_answer(list(timeout), address_, views_of);
}

ListView AdminClient::overview() {
  return read_answer(list(answer_timeout), address_, [](const Answer& json) {
    return ListView{.services = views_of(json), .troubles = replica_troubles_in(json)};
  });
}

std::string AdminClient::services_as_json(const ServiceFilter& filter, bool on_one_line) {
  return read_answer(list(answer_timeout), address_, [&](const Answer& json) {
    const std::vector<ServiceView> views = views_of(json);
    filter.check_names(views);
    Answer chosen = Answer::array();
    for (size_t place = 0; place < views.size(); ++place) {
      if (filter.admits(views[place])) {
        chosen.push_back(json.at("services").at(place));
      }
    }
    Answer all{{"services", std::move(chosen)}};
    all["replicas"] = json.value("replicas", Answer::array());
    if (filter.admits_all()) {
      all["environments"] = json.value("environments", Answer::array());
      all["certificates"] = read_answer(
          certificates(), address_, [](const Answer& found) { return found.at("certificates"); });
    }
    return all.dump(on_one_line ? -1 : 2, ' ', true);
  });
}

std::string AdminClient::certificates() {
  HttpResponse response = send({.timeout = answer_timeout}, "/v1/certificates");
  // It may be an older rouse, or be exiting.
  return response.status == 200 ? std::move(response.body) : R"({"certificates": []})";
}

std::vector<std::string> AdminClient::certificate_troubles() {
  return read_answer(certificates(), address_, [](const Answer& json) {
    std::vector<std::string> troubles;
    for (const Answer& certificate : json.at("certificates")) {
      if (certificate.at("state") != "valid") {
        troubles.push_back(certificate.at("why").get<std::string>());
      }
    }
    return troubles;
  });
}

std::vector<std::string> AdminClient::gateway_services() {
  const HttpResponse response = send({.timeout = answer_timeout}, "/v1/gateways");
  if (response.status == 404) {
    return {};  // An older rouse, which serves none.
  }
  if (response.status != 200) {
    fail(response);
  }
  return read_answer(response.body, address_, [](const Answer& json) {
    std::vector<std::string> services;
    for (const Answer& gateway : json.at("gateways")) {
      services.push_back(gateway.at("service").get<std::string>());
    }
    return services;
  });
}

ServiceView AdminClient::service(const std::string& name) {
  return read_answer(ask_about(name, {.timeout = answer_timeout}, ""), address_, view_of);
}

OutputView AdminClient::output(const std::string& name, const std::string& cursor) {
  const std::string body = ask_about(
      name, {.timeout = answer_timeout},
      cursor.empty() ? "/logs" : "/logs?after=" + percent_encode(cursor), "has no output here");
  return read_answer(body, address_, [](const Answer& json) {
    return OutputView{
        .lines = json.at("lines"), .missed = json.at("missed"), .cursor = json.at("cursor")};
  });
}

ServiceView AdminClient::wake(const std::string& name, const std::optional<std::string>& pin) {
  const std::string body =
      ask_about(name, {.method = "POST", .timeout = answer_timeout},
                pin ? "/wake?for=" + percent_encode(*pin) : "/wake", "cannot be woken");
  return read_answer(body, address_, view_of);
}

// It takes up to `timeouts.drain`, which only rouse knows.
ServiceView AdminClient::sleep(const std::string& name, bool force) {
  const std::string body = ask_about(
      name, {.method = "POST"}, force ? "/sleep?force=true" : "/sleep", "cannot be put to sleep");
  return read_answer(body, address_, view_of);
}

ServiceView AdminClient::restart(const std::string& name, bool force) {
  const std::string body = ask_about(
      name, {.method = "POST"}, force ? "/restart?force=true" : "/restart", "cannot be restarted");
  return read_answer(body, address_, view_of);
}

ReloadView AdminClient::reload() {
  return read_answer(order("/v1/reload"), address_, [](const Answer& json) {
    return ReloadView{.summary = json.at("summary"), .warnings = json.at("warnings")};
  });
}

std::string AdminClient::upgrade() {
  return read_answer(order("/v1/upgrade"), address_, [](const Answer& json) {
    return fmt::format("rouse {} has taken over, as process {}",
                       json.at("version").get<std::string>(), json.at("pid").get<int>());
  });
}

// A process that has been upgraded answers 307, and closes the connection.
HttpResponse AdminClient::send(const HttpRequest& request, const std::string& path) {
  constexpr int most_tries = 4;
  HttpResponse response = send_once(request, path);
  for (int tries = 1; response.status == 307 && tries < most_tries; ++tries) {
    response = send_once(request, path);
  }
  return response;
}

HttpResponse AdminClient::send_once(HttpRequest request, const std::string& path) {
  request.url = fmt::format("http://{}{}", address_.text(), path);
  request.response_limit = longest_answer;
  request.headers.emplace_back("User-Agent: rouse/" ROUSE_VERSION);
  HttpResponse response;
  const auto take = [this, &response](HttpResponse answer, bool /*authentic*/ = false) {
    response = std::move(answer);
    loop_.stop();
  };
  const auto signed_call =
      signer_ ? signer_->send({.authority = address_.text(), .target = path}, request, take)
              : nullptr;
  const auto plain_call = signer_ ? HttpClient::Call() : http_.send(request, take);
  loop_.run();
  if (response.error == HttpResponse::Error::refused) {
    throw std::runtime_error(fmt::format(
        "nothing listens at {}; is rouse running? --admin or ROUSE_ADMIN names its admin port",
        address_.text()));
  }
  if (response.error != HttpResponse::Error::none) {
    throw std::runtime_error(
        fmt::format("no answer from {}: {}", address_.text(), response.error_text));
  }
  return response;
}

std::string AdminClient::list(Duration timeout) {
  HttpResponse response = send({.timeout = timeout}, "/v1/services");
  if (response.status != 200) {
    fail(response);
  }
  return std::move(response.body);
}

std::string AdminClient::ask_about(const std::string& name, const HttpRequest& request,
                                   std::string_view action, std::string_view if_refused) {
  const auto ask = [&](std::string_view service) {
    return send(request, fmt::format("/v1/services/{}{}", percent_encode(service), action));
  };
  HttpResponse response = ask(name);
  if (response.status == 404) {
    response = ask(full_name_of(name, services()));
  }
  if (response.status == 409) {
    throw Refusal(fmt::format("{} {}: {}", name, if_refused, error_in(response, address_)));
  }
  if (response.status != 200) {
    fail(response);
  }
  return std::move(response.body);
}

std::string AdminClient::order(const std::string& path) {
  HttpResponse response = send({.method = "POST"}, path);
  if (response.status == 409) {
    throw Refusal(error_in(response, address_));
  }
  if (response.status == 404 || response.status == 405) {
    throw Refusal("the running release is too old for this command; restart it instead");
  }
  if (response.status != 200) {
    fail(response);
  }
  return std::move(response.body);
}

void AdminClient::fail(const HttpResponse& response) const {
  const std::string error = error_in(response, address_);
  if (response.status != 401) {
    throw std::runtime_error(
        fmt::format("{} answers {}: {}", address_.text(), response.status, error));
  }
  throw std::runtime_error(
      fmt::format("{} {}; --token-file or ROUSE_TOKEN_FILE names a copy of its admin.token_file",
                  address_.text(), signer_ ? "does not accept this token" : "asks for a token"));
}

}  // namespace rouse::app
