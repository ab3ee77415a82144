#include "kube/watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log/log.h"
#include "base/text/markup.h"

namespace rouse::kube {
namespace {

// A parsed page is many times its text, and the heap keeps the room that the largest has taken.
constexpr int page_size = 100;
constexpr size_t event_limit = size_t{16} << 20;  // Ten times what etcd stores by default.
constexpr size_t most_event_values = 1'000'000;   // More than fit into that default.

// Requests may be held until the server is back, so the longest pause is short.
constexpr Duration first_pause = 100ms;
constexpr Duration longest_pause = 2s;
constexpr Duration longest_refused_pause = 5s;
// A watch that ends sooner than this is not opened again without a pause.
constexpr Duration steady_watch = 1s;

Error too_large(size_t limit, std::string_view unit) {
  return {.message = fmt::format("the API server sent an event of over {} {}", limit, unit)};
}

}  // namespace

Watch::Watch(Client& client, Resource resource, std::string namespace_name, Timing timing)
    : client_(client),
      wanted_(std::move(resource)),
      resource_(wanted_),
      namespace_name_(std::move(namespace_name)),
      timing_(timing) {
  next_try_.start_soon();
}

void Watch::resume() {
  if (!version_.empty()) {
    watch();
  } else if (wanted_.version.empty()) {
    discover();
  } else {
    list({}, page_size);
  }
}

void Watch::discover() {
  discovery_.emplace(client_, wanted_, [this](Discovery::Result result) {
    discovery_.reset();
    if (auto* found = std::get_if<Resource>(&result)) {
      resource_ = std::move(*found);
      list({}, page_size);
    } else {
      retry(std::get<Error>(std::move(result)));
    }
  });
}

void Watch::list(const std::string& page, int size) {
  if (page.empty()) {
    on_list_begin();
  }
  Request ask = request(Request::Verb::list);
  ask.query = {
      {"limit", std::to_string(size)}, {"continue", page}, {"fieldSelector", wanted_.fields}};
  call_ = client_.send(std::move(ask), [this, page, size](const Reply& reply) {
    // A few huge objects of one tenant must not keep the list from all.
    if (reply.error && reply.error->unreadable && size > 1) {
      list(page, (size + 4) / 5);
    } else {
      on_page(reply);
    }
  });
}

void Watch::on_page(const Reply& reply) {
  const Json metadata = reply.body["metadata"];
  if (reply.error || metadata["resourceVersion"].text().empty()) {
    retry(reply.error.value_or(Error{.message = "the API server sent a list without a version"}));
    return;
  }
  for (const Json& item : reply.body["items"].items()) {
    on_list_item(item);
  }
  if (const std::string next = metadata["continue"].text(); !next.empty()) {
    list(next, page_size);
    return;
  }
  version_ = metadata["resourceVersion"].text();
  on_list_end();
  // Each outage frees its lists and its connection in other places, and their pages would add up.
  if (ever_open_) {
    client_.trimmer().trim_soon();
  }
  watch();
}

void Watch::watch() {
  const auto lifetime = std::chrono::ceil<std::chrono::seconds>(shortened(timing_.lifetime));
  Request watch = request(Request::Verb::watch);
  watch.query = {{"watch", "true"},
                 {"resourceVersion", version_},
                 {"allowWatchBookmarks", "true"},
                 {"timeoutSeconds", std::to_string(lifetime.count())},
                 {"fieldSelector", wanted_.fields}};
  watch.timeout += lifetime;
  partial_event_.clear();
  opening_.start(timing_.timeout);
  call_ = client_.send(
      std::move(watch), [this](const Reply& reply) { on_watch_end(reply); },
      [this](std::string_view data) { on_data(data); });
}

void Watch::on_data(std::string_view data) {
  if (!open_since_) {
    opening_.stop();
    open_since_ = client_.loop().now();
  }
  for (size_t end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
    const std::string event = std::exchange(partial_event_, {}).append(data.substr(0, end));
    data.remove_prefix(end + 1);
    if (auto error = exceeds_json_values(event, most_event_values)
                         ? too_large(most_event_values, "values")
                         : apply(Json::parse(event))) {
      version_.clear();
      retry(*std::move(error));
      return;
    }
  }
  if (partial_event_.append(data).size() > event_limit) {
    version_.clear();
    retry(too_large(event_limit, "bytes"));
    return;
  }
  ever_open_ = true;
  refused_since_.reset();
  set_health({.synced = true, .listed = true});
}

std::optional<Error> Watch::apply(const Json& event) {
  const std::string type = event["type"].text();
  const Json object = event["object"];
  if (type == "ERROR") {
    return explain(request(Request::Verb::watch),
                   static_cast<int>(object["code"].number().value_or(500)),
                   object["message"].text());
  }
  version_ = object["metadata"]["resourceVersion"].text();
  if (version_.empty()) {
    return Error{.message = "the API server sent a malformed event"};
  }
  if (type == "ADDED" || type == "MODIFIED") {
    on_put(object);
  } else if (type == "DELETED") {
    on_erase(object);
  }
  return std::nullopt;
}

void Watch::on_watch_end(const Reply& reply) {
  if (!reply.error && open_since_ && client_.loop().now() - *open_since_ >= steady_watch) {
    open_since_.reset();
    pause_ = {};
    watch();
  } else {
    retry(reply.error.value_or(Error{.message = "the API server ended a watch early"}));
  }
}

void Watch::retry(Error error) {
  const Instant now = client_.loop().now();
  call_.reset();
  opening_.stop();
  if (const auto opened = std::exchange(open_since_, {})) {
    if (now - *opened >= steady_watch) {
      pause_ = {};
    }
  } else if (error.status != 429) {
    // After an outage only a list tells when all that was missed has been seen.
    version_.clear();
  }

  refused_since_ = error.refusal() ? std::optional(refused_since_.value_or(now)) : std::nullopt;
  const bool refused =
      refused_since_ && (!ever_open_ || now - *refused_since_ >= timing_.refusal_grace);
  pause_ = std::clamp(pause_ * 2, first_pause, refused ? longest_refused_pause : longest_pause);
  next_try_.start(std::max(shortened(pause_), error.pause_asked_for()));
  set_health({.synced = health_.synced || refused,
              .listed = health_.listed,
              .error = std::move(error),
              .refused = refused});
}

void Watch::set_health(Health health) {
  if (health != health_) {
    Log().debug("the watch of {} in {}: {}", wanted_.text(),
                namespace_name_.empty() ? "all namespaces" : "namespace " + namespace_name_,
                health.error ? health.error->message : "up to date");
    health_ = std::move(health);
    on_health_change();
  }
}

Request Watch::request(Request::Verb verb) const {
  return {.verb = verb,
          .resource = resource_,
          .namespace_name = namespace_name_,
          .timeout = timing_.timeout};
}

// By up to a quarter, so that watches which began together drift apart.
Duration Watch::shortened(Duration span) {
  return span -
         Duration(std::uniform_int_distribution<Duration::rep>(0, span.count() / 4)(random_));
}

}  // namespace rouse::kube
