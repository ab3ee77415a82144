#include "app/admin/service_api.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "activator/members/order.h"
#include "activator/workload/environment.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

constexpr std::string_view all_services = "/v1/services";
constexpr std::string_view one_service = "/v1/services/";
constexpr size_t longest_order_text = 256;
// A pin becomes a date in an annotation, and one at the very end of time is not read back.
constexpr Duration endless_pin = std::chrono::years(50);

// The value of the one parameter that a route has. A misspelt one must not pass for its absence.
template <typename Format>
auto only_parameter(const proxy::Head& request, std::string_view name) {
  std::optional<decltype(Format::parse(""))> value;
  std::string_view query = request.target;
  take_until(query, '?');
  while (!query.empty()) {
    std::string_view text = take_until(query, '&');
    if (const std::string_view key = take_until(text, '='); key != name || value) {
      throw config::format::BadValue(
          fmt::format(R"(unexpected parameter {}; it takes "{}", once)", config::quote(key), name));
    }
    value = Format::parse(percent_decode(text));
  }
  return value;
}

bool is_forced(const proxy::Head& request) {
  return only_parameter<config::format::Boolean>(request, "force").value_or(false);
}

struct CursorFormat {
  static activator::OutputHistory::Cursor parse(std::string_view text) {
    const auto history = parse_number<uint64_t>(take_until(text, '-'));
    const auto line = parse_number<uint64_t>(text);
    if (!history || !line) {
      throw config::format::BadValue(R"("after" takes the cursor of an earlier response)");
    }
    return {.history = *history, .line = *line};
  }
};

// A path below /v1/services/.
struct ServicePath {
  explicit ServicePath(std::string_view path) {
    path.remove_prefix(std::min(path.size(), one_service.size()));
    const size_t slash = path.rfind('/');
    const std::string_view last = slash == std::string_view::npos ? "" : path.substr(slash + 1);
    if (last == "wake" || last == "sleep" || last == "restart" || last == "logs") {
      verb = last;
      path = path.substr(0, slash);
    }
    name = percent_decode(path);
  }

  std::string name;
  std::string_view verb;  // Empty for the status.
};

proxy::LocalResponse no_such_service(std::string_view name) {
  return json_error(404, fmt::format("no service is called {}", name));
}

proxy::LocalResponse output_of(const activator::Service& service, const proxy::Head& request) {
  const auto cursor = only_parameter<CursorFormat>(request, "after");
  if (const activator::OutputHistory* output = service.output()) {
    return json_output(output->since(cursor.value_or(activator::OutputHistory::Cursor())));
  }
  return json_refusal("rouse does not run its backends", false);
}

}  // namespace

bool ServiceApi::serves(std::string_view path) {
  return path == all_services || path.starts_with(one_service);
}

bool ServiceApi::asks_for_output(std::string_view path) {
  return serves(path) && ServicePath(path).verb == "logs";
}

void ServiceApi::answer(const proxy::Head& request, const Ip& client, BackendOutput output,
                        const Reply& reply) try {
  const auto [name, verb] = ServicePath(request.path());
  const bool reads = verb.empty() || verb == "logs";
  const bool wakes_or_sleeps = verb == "wake" || verb == "sleep";
  activator::Service* service = activator_.find(name);
  activator::Environment* environment = activator_.find_environment(name);
  if (reads ? request.method != "GET" && request.method != "HEAD" : request.method != "POST") {
    reply(json_wrong_method(reads ? "GET, HEAD" : "POST"));
  } else if (request.path() == all_services) {
    (output == BackendOutput::shown ? full_list_ : public_list_).ask(reply);
  } else if (verb.empty()) {
    show(name, output, reply);
  } else if (environment != nullptr && service == nullptr && wakes_or_sleeps) {
    wake_or_sleep(*environment, request, client, reply);
  } else if (service == nullptr) {
    reply(no_such_service(name));
  } else if (verb == "logs") {
    reply(output_of(*service, request));
  } else if (wakes_or_sleeps) {
    wake_or_sleep(*service, request, client, reply);
  } else {
    service->restart(is_forced(request), show_when_done(name, reply));
  }
} catch (const config::format::BadValue& error) {
  reply(json_error(400, error.what()));
}

void ServiceApi::show(const std::string& name, BackendOutput output, const Reply& reply) {
  const auto send = [output, reply](const activator::Status& status) {
    reply(json_service(status, output));
  };
  if (activator::Service* service = activator_.find(name)) {
    service->inspect(activator::Audience::person, send);
  } else if (activator::Environment* environment = activator_.find_environment(name)) {
    environment->inspect(activator::Audience::person, send);
  } else {
    reply(no_such_service(name));
  }
}

template <typename Subject>
void ServiceApi::wake_or_sleep(Subject& subject, const proxy::Head& request, const Ip& client,
                               const Reply& reply) {
  const auto [name, verb] = ServicePath(request.path());
  if (verb == "sleep") {
    subject.sleep(is_forced(request), show_when_done(name, reply));
    return;
  }
  const auto pin = only_parameter<config::format::Time>(request, "for");
  const std::string_view agent = request.fields.find(proxy::FieldKind::user_agent).value_or("");
  const activator::Visit visit{.time = control_.now(),
                               .client = client,
                               .method = "POST",
                               .path = std::string(request.path().substr(0, longest_order_text)),
                               .user_agent = std::string(agent.substr(0, longest_order_text))};
  if (const auto refusal = subject.wake(visit, pin == never ? endless_pin : pin)) {
    reply(json_refusal(refusal->message, false));
    return;
  }
  if (pin) {
    Log(name).info("pinned for {} by {}", describe(*pin), client.text());
  }
  show(name, BackendOutput::shown, reply);
}

// The service may be gone by the time that it has drained.
activator::OnOrderDone ServiceApi::show_when_done(const std::string& name, const Reply& reply) {
  return lifeline_.guard(
      [this, name, reply](const std::optional<activator::OrderRefusal>& refusal) {
        if (refusal) {
          reply(json_refusal(refusal->message,
                             refusal->code == activator::OrderRefusal::Code::needs_force));
        } else {
          show(name, BackendOutput::shown, reply);
        }
      });
}

}  // namespace rouse::app
