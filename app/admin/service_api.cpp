#include "app/admin/service_api.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "activator/members/order.h"
#include "activator/workload/environment.h"
#include "activator/workload/workload.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

constexpr std::string_view all_services = "/v1/services";
constexpr std::string_view one_service = "/v1/services/";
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

struct SpanFormat {
  static size_t parse(std::string_view text) {
    const auto& spans = activator::history_spans;
    const auto* const span = std::ranges::find(spans, text, &activator::Span::name);
    if (span == spans.end()) {
      throw config::format::BadValue(R"("span" takes 10m, 1h or 24h)");
    }
    return static_cast<size_t>(span - spans.begin());
  }
};

std::string words_of_wake(std::optional<Duration> pin) {
  if (!pin || *pin == 0s) {
    return pin ? "wake, and drop the pin" : "wake";
  }
  return *pin == never ? "wake until it is put to sleep" : "wake for " + describe(*pin);
}

// A path below /v1/services/.
struct ServicePath {
  explicit ServicePath(std::string_view path) {
    path.remove_prefix(std::min(path.size(), one_service.size()));
    const size_t slash = path.rfind('/');
    const std::string_view last = slash == std::string_view::npos ? "" : path.substr(slash + 1);
    if (is_order(last) || last == "logs" || last == "history" || last == "routes") {
      verb = last;
      path = path.substr(0, slash);
    }
    name = percent_decode(path);
  }

  static bool is_order(std::string_view word) {
    return word == "wake" || word == "sleep" || word == "restart";
  }

  std::string name;
  std::string_view verb;  // Empty for the status.
};

proxy::LocalResponse no_such_service(std::string_view name) {
  return json_error(404, fmt::format("no service is called {}", name));
}

proxy::LocalResponse output_of(const activator::Registration& service, const proxy::Head& request) {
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

void ServiceApi::answer(const proxy::Head& request, const Ip& client, const Requester& requester,
                        const Reply& reply) try {
  const auto [name, verb] = ServicePath(request.path());
  const BackendOutput output =
      requester.is_operator ? BackendOutput::shown : BackendOutput::withheld;
  const bool reads = !ServicePath::is_order(verb);
  const bool wakes_or_sleeps = verb == "wake" || verb == "sleep";
  const bool is_service = activator_.entry(name) != nullptr;
  activator::Environment* environment = activator_.find_environment(name);
  if (reads ? request.method != "GET" && request.method != "HEAD" : request.method != "POST") {
    reply(json_wrong_method(reads ? "GET, HEAD" : "POST"));
  } else if (request.path() == all_services) {
    list(request, output, reply);
  } else if (verb.empty()) {
    show(name, output, reply);
  } else if (environment != nullptr && !is_service && wakes_or_sleeps) {
    wake_or_sleep(*environment, request, client, requester, reply);
  } else if (!is_service) {
    reply(no_such_service(name));
  } else if (reads) {
    read(name, request, output, reply);
  } else if (wakes_or_sleeps) {
    wake_or_sleep(*activator_.find(name), request, client, requester, reply);
  } else {
    const bool force = is_forced(request);
    const Order order{name, force ? "restart --force" : "restart", requester.name};
    record(order);
    activator_.find(name)->restart(force, show_when_done(order, reply));
  }
} catch (const config::format::BadValue& error) {
  reply(json_error(400, error.what()));
}

void ServiceApi::list(const proxy::Head& request, BackendOutput output, const Reply& reply) {
  const bool brief = only_parameter<config::format::Boolean>(request, "brief").value_or(false);
  const Detail detail = brief ? Detail::brief : Detail::full;
  lists_.try_emplace({output, detail}, control_, activator_, output, detail)
      .first->second.ask(reply);
}

void ServiceApi::read(const std::string& name, const proxy::Head& request, BackendOutput output,
                      const Reply& reply) {
  const std::string_view verb = ServicePath(request.path()).verb;
  if (verb == "logs") {
    reply(output_of(*activator_.entry(name), request));
  } else if (verb == "routes") {
    reply(json_routes(find_routes_(name)));
  } else {
    const size_t span = only_parameter<SpanFormat>(request, "span").value_or(0);
    activator_.viewer().look(
        {.services = {name}, .audience = activator::Audience::machine, .with_history = true},
        [name, span, output, reply](const activator::Sight& sight) {
          reply(json_history(sight.services.at(name), sight.history, span, output));
        });
  }
}

void ServiceApi::show(const std::string& name, BackendOutput output, const Reply& reply) {
  const bool is_service = activator_.entry(name) != nullptr;
  if (!is_service && activator_.find_environment(name) == nullptr) {
    reply(no_such_service(name));
    return;
  }
  activator::Look look;
  (is_service ? look.services : look.environments) = {name};
  activator_.viewer().look(look, [name, is_service, output, reply](const activator::Sight& sight) {
    reply(json_service((is_service ? sight.services : sight.environments).at(name), output));
  });
}

template <typename Subject>
void ServiceApi::wake_or_sleep(Subject& subject, const proxy::Head& request, const Ip& client,
                               const Requester& requester, const Reply& reply) {
  const auto [name, verb] = ServicePath(request.path());
  if (verb == "sleep") {
    const bool force = is_forced(request);
    const Order order{name, force ? "sleep --force" : "sleep", requester.name};
    record(order);
    subject.sleep(force, show_when_done(order, reply));
    return;
  }
  const auto pin = only_parameter<config::format::Time>(request, "for");
  activator::Visit visit;
  visit.assign(control_.now(), client, "POST", request.path(),
               request.fields.find(proxy::FieldKind::user_agent).value_or(""));
  const Order order{name, words_of_wake(pin), requester.name};
  record(order);
  const auto refusal = subject.wake(visit, pin == never ? endless_pin : pin);
  if (pin && !refusal) {
    Log(name).info("pinned for {} by {}", describe(*pin), client.text());
  }
  show_when_done(order, reply)(refusal);
}

// An order to an environment is one to each of its members.
void ServiceApi::record(const Order& order, const std::string& refusal) {
  std::vector<activator::Service*> services{activator_.find(order.subject)};
  if (services.front() == nullptr) {
    services = activator_.active();
    std::erase_if(services, [&order](const activator::Service* service) {
      return service->workload().state().policy.environment != order.subject;
    });
  }
  for (const activator::Service* service : services) {
    service->journal().record_order(order.text, order.by, refusal, control_.now());
  }
}

// The service may be gone by the time that it has drained.
activator::OnOrderDone ServiceApi::show_when_done(const Order& order, const Reply& reply) {
  return lifeline_.guard(
      [this, order, reply](const std::optional<activator::OrderRefusal>& refusal) {
        if (refusal) {
          record(order, refusal->message);
          reply(json_refusal(refusal->message,
                             refusal->code == activator::OrderRefusal::Code::needs_force));
        } else {
          show(order.subject, BackendOutput::shown, reply);
        }
      });
}

}  // namespace rouse::app
