#include "app/cli/admin_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text/url_path.h"
#include "config/diagnostics.h"

namespace rouse::app {
namespace {

using Answer = nlohmann::ordered_json;

constexpr Duration answer_timeout = 30s;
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
  if (const Answer& wake = json.at("last_wake"); !wake.is_null() && wake.at("result") == "ready") {
    std::vector<std::string> phases;
    for (const auto& [phase, seconds] : wake.at("phases").items()) {
      phases.push_back(fmt::format("{} {}", phase, describe_seconds(seconds)));
    }
    view.last_wake =
        fmt::format("{} ({})", describe_seconds(wake.at("seconds")), fmt::join(phases, ", "));
  }
  if (const Answer& until = json.at("pinned_until"); !until.is_null()) {
    until.get_to(view.pinned_until);
  }
  if (const Answer interception = json.value("interception", Answer()); !interception.is_null()) {
    interception.get_to(view.interception);
  }
  if (const Answer& failure = json.at("last_failure"); !failure.is_null()) {
    failure.at("cause").get_to(view.failure);
    failure.at("output").get_to(view.failure_output);
  }
  return view;
}

std::string error_in(const HttpResponse& response, const HostPort& address) {
  return read_answer(response.body, address,
                     [](const Answer& json) { return json.at("error").get<std::string>(); });
}

}  // namespace

std::vector<ServiceView> AdminClient::services() {
  return read_answer(list(), address_, [](const Answer& json) {
    std::vector<ServiceView> views(json.at("services").size());
    std::transform(json.at("services").begin(), json.at("services").end(), views.begin(), view_of);
    return views;
  });
}

std::string AdminClient::services_as_json(bool on_one_line) {
  return read_answer(list(), address_, [on_one_line](const Answer& json) {
    return Answer{{"services", json.at("services")}}.dump(on_one_line ? -1 : 2, ' ', true);
  });
}

std::vector<std::string> AdminClient::certificate_troubles() {
  const HttpResponse response = send({.timeout = answer_timeout}, "/v1/certificates");
  if (response.status != 200) {  // It may be an older rouse, or be exiting.
    return {};
  }
  return read_answer(response.body, address_, [](const Answer& json) {
    std::vector<std::string> troubles;
    for (const Answer& certificate : json.at("certificates")) {
      if (certificate.at("state") != "valid") {
        troubles.push_back(certificate.at("why").get<std::string>());
      }
    }
    return troubles;
  });
}

ServiceView AdminClient::service(const std::string& name) {
  return ask_about(name, {.timeout = answer_timeout}, "");
}

ServiceView AdminClient::wake(const std::string& name, const std::optional<std::string>& pin) {
  return ask_about(name, {.method = "POST", .timeout = answer_timeout},
                   pin ? "/wake?for=" + percent_encode(*pin) : "/wake");
}

// It takes up to `timeouts.drain`, which only rouse knows.
ServiceView AdminClient::sleep(const std::string& name, bool force) {
  return ask_about(name, {.method = "POST"}, force ? "/sleep?force=true" : "/sleep");
}

std::string AdminClient::upgrade() {
  const HttpResponse response = send({.method = "POST"}, "/v1/upgrade");
  if (response.status == 409) {
    throw Refusal(error_in(response, address_));
  }
  if (response.status == 404) {
    throw Refusal("the running release cannot hand over; restart it instead");
  }
  if (response.status != 200) {
    fail(response);
  }
  return read_answer(response.body, address_, [](const Answer& json) {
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

std::string AdminClient::list() {
  HttpResponse response = send({.timeout = answer_timeout}, "/v1/services");
  if (response.status != 200) {
    fail(response);
  }
  return std::move(response.body);
}

ServiceView AdminClient::ask_about(const std::string& name, const HttpRequest& request,
                                   std::string_view action) {
  const HttpResponse response =
      send(request, fmt::format("/v1/services/{}{}", percent_encode(name), action));
  if (response.status == 404) {
    const std::vector<ServiceView> all = services();
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &ServiceView::name);
    throw Refusal(fmt::format("no service is called {}; {}", config::quote(name),
                              names.empty() ? "rouse has none" : config::suggest(name, names)));
  }
  if (response.status == 409) {
    throw Refusal(fmt::format("{} cannot {}: {}", name,
                              action.starts_with("/wake") ? "be woken" : "be put to sleep",
                              error_in(response, address_)));
  }
  if (response.status != 200) {
    fail(response);
  }
  return read_answer(response.body, address_, view_of);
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
