#include "activator/status/sight_format.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kube/json_text.h"

namespace rouse::activator {
namespace {
namespace sight_json {

using Json = nlohmann::json;

// Each struct's keys, once, for a Writer or a Reader. One that is missing reads as 0 or empty, so
// no member here may have another default.

void keys(auto& v, Visit& visit) {
  v("time", visit.time);
  v("client", visit.client);
  v("method", visit.method);
  v("path", visit.path);
  v("agent", visit.user_agent);
}

void keys(auto& v, Visitor& visitor) {
  v("latest", visitor.latest);
  v("times", visitor.times);
}

void keys(auto& v, RequestTally::Outcome& outcome) { v("count", outcome.count); }

void keys(auto& v, Wake& wake) {
  v("began", wake.began);
  v("duration", wake.duration);
  v("phases", wake.phases);
  v("result", wake.result);
}

void keys(auto& v, DatedFailure& dated) {
  v("time", dated.time);
  v("cause", dated.failure.cause);
  v("output", dated.failure.output);
}

void keys(auto& v, BackendStatus& backend) {
  v("replica", backend.replica);
  v("in_flight", backend.in_flight);
  v("busy", backend.busy);
  v("last_busy", backend.last_busy);
}

void keys(auto& v, Sample& sample) {
  v("start", sample.start);
  v("seconds", sample.request_seconds);
  v("requests", sample.requests);
  v("backends", sample.backends);
  v("mishaps", sample.mishaps);
}

void keys(auto& v, Lately& lately) {
  v("traffic", lately.traffic);
  v("load", lately.load);
  v("crashes", lately.crashes);
  v("first_crash", lately.first_crash);
  v("last_crash", lately.last_crash);
}

void keys(auto& v, Keeper& keeper) {
  v("idle_at", keeper.idle_at);
  v("cause", keeper.cause);
  v("lasts", keeper.lasts);
  v("holdback", keeper.holdback);
}

void keys(auto& v, Usage& usage) {
  v("in_flight", usage.in_flight);
  v("held", usage.held);
  v("last_end", usage.last_end);
  v("last_visit", usage.last_visit);
  v("oldest", usage.oldest);
  v("visitors", usage.visitors);
  v("outcomes", usage.requests.outcomes);
  v("request_seconds", usage.requests.duration.sum);
  v("waking", usage.waking);
}

void keys(auto& v, DozeStatus& doze) {
  v("due", doze.due);
  v("pause_fault", doze.pause_fault);
  v("resume_fault", doze.resume_fault);
  v("dozes", doze.tally.dozes);
  v("resumes", doze.tally.resumes);
  v("last_resume", doze.tally.last_resume);
}

void keys(auto& v, Status& status) {
  v("state", status.state);
  v("since", status.since);
  v("scaled", status.scaled);
  v("exiting", status.exiting);
  v("desired", status.desired);
  v("usage", status.usage);
  v("backends", status.backends);
  v("stale", status.stale);
  v("obstacle", status.obstacle);
  v("retry_at", status.retry_at);
  v("woken_by", status.woken_by);
  v("last_failure", status.last_failure);
  v("wake_results", status.wakes.results);
  v("recent_wakes", status.wakes.recent);
  v("time_asleep", status.time_asleep);
  v("saved", status.saved);
  v("lately", status.lately);
  v("last_retention", status.last_retention);
  v("in_use", status.in_use);
  v("load", status.load);
  v("wanted", status.wanted);
  v("shrinks_at", status.shrinks_at);
  v("sleeps_at", status.sleeps_at);
  v("pinned_until", status.pinned_until);
  v("kept_up_by", status.kept_up_by);
  v("pool_obstacle", status.pool_obstacle);
  v("successor", status.successor);
  v("holdback", status.holdback);
  v("conflicting_manager", status.conflicting_manager);
  v("leader", status.leader);
  v("doze", status.doze);
  v("about_environment", status.about_environment);
  v("keeper", status.keeper);
}

void keys(auto& v, TimelineEntry& entry) {
  v("time", entry.time);
  v("kind", entry.kind);
  v("failed", entry.failed);
  v("text", entry.text);
  v("request", entry.request);
  v("by", entry.by);
  v("wake", entry.wake);
}

void keys(auto& v, History& history) {
  for (size_t place = 0; place < history_spans.size(); ++place) {
    v(history_spans.at(place).name, history.series.at(place).samples);
  }
  v("timeline", history.timeline);
}

void keys(auto& v, RefusedReload& refusal) {
  v("time", refusal.time);
  v("errors", refusal.errors);
}

void keys(auto& v, PeerStatus& peer) {
  v("name", peer.name);
  v("leading", peer.leading);
  v("started", peer.started);
  v("refused_reload", peer.refused_reload);
}

void keys(auto& v, Sight& sight) {
  v("peers", sight.peers);
  v("services", sight.services);
  v("environments", sight.environments);
  v("history", sight.history);
}

void keys(auto& v, SightAnswer& answer) {
  v("from", answer.from);
  v("sight", answer.sight);
}

void keys(auto& v, Look& look) {
  v("services", look.services);
  v("environments", look.environments);
  v("audience", look.audience);
  v("with_history", look.with_history);
}

// An enum travels as its number. One that this release does not know reads as the first.
constexpr size_t count_of(State /*type*/) { return all_states.size(); }
constexpr size_t count_of(Audience /*type*/) { return 2; }
constexpr size_t count_of(Wake::Result /*type*/) { return Wake::result_names.size(); }
constexpr size_t count_of(TimelineEntry::Kind /*type*/) { return TimelineEntry::kind_names.size(); }

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = std::ranges::range<T> && !Scalar<T> && !Map<T>;

// Beyond any pin, and short of an overflow. What lies further is for ever.
constexpr Duration furthest = std::chrono::years(100);

// It leaves out whatever is 0 or empty, which is nearly all of a service that sleeps.
class Writer {
 public:
  explicit Writer(Instant now) : now_(now) {}

  template <typename T>
  void operator()(std::string_view key, T& value) {
    if (Json json = write(value); !json.empty() && json != Json(json.type())) {
      object_[key] = std::move(json);
    }
  }
  template <typename T>
  void operator()(std::string_view key, std::optional<T>& value) {
    if (value) {
      object_[key] = write(*value);
    }
  }
  void operator()(std::string_view key, Instant& time) {
    if (time != Instant{}) {
      object_[key] = write(time);
    }
  }

  template <typename T>
  Json write(T& value) const {
    if constexpr (Scalar<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<unsigned>(value);
    } else if constexpr (Map<T>) {
      Json map = Json::object();
      for (auto& [key, item] : value) {
        map[key] = write(item);
      }
      return map;
    } else if constexpr (List<T>) {
      Json list = Json::array();
      for (auto& item : value) {
        list.push_back(write(item));
      }
      return list;
    } else {
      Writer inner(now_);
      keys(inner, value);
      return std::move(inner.object_);
    }
  }
  static Json write(Duration& span) { return span.count(); }
  static Json write(std::chrono::duration<double>& span) { return span.count(); }
  static Json write(Ip& ip) { return ip.text(); }
  Json write(Instant& time) const { return (time == end_of_time ? never : time - now_).count(); }

 private:
  Instant now_;
  Json object_ = Json::object();
};

// It throws std::exception.
class Reader {
 public:
  Reader(const Json& object, Instant now) : object_(object), now_(now) {}

  void operator()(std::string_view key, auto& value) const {
    if (const auto found = object_.find(key); found != object_.end()) {
      read(*found, value);
    }
  }

  template <typename T>
  void read(const Json& json, T& value) const {
    if constexpr (Scalar<T>) {
      json.get_to(value);
    } else if constexpr (std::is_enum_v<T>) {
      const auto number = json.get<size_t>();
      value = static_cast<T>(number < count_of(value) ? number : 0);
    } else if constexpr (Map<T>) {
      for (const auto& [key, item] : json.items()) {
        read(item, value[key]);
      }
    } else if constexpr (List<T>) {
      if constexpr (requires { value.resize(0); }) {
        value.resize(json.size());
      }
      for (size_t place = 0; place < std::min(json.size(), value.size()); ++place) {
        read(json.at(place), value.at(place));
      }
    } else {
      const Reader inner(json, now_);
      keys(inner, value);
    }
  }
  template <typename T>
  void read(const Json& json, std::optional<T>& value) const {
    read(json, value.emplace());
  }
  static void read(const Json& json, Duration& span) {
    span = std::max(Duration(json.get<Duration::rep>()), -furthest);
    span = span > furthest ? never : span;
  }
  static void read(const Json& json, std::chrono::duration<double>& span) {
    span = std::chrono::duration<double>(json.get<double>());
  }
  static void read(const Json& json, Ip& ip) { ip = Ip::parse(json.get<std::string>()).value(); }
  void read(const Json& json, Instant& time) const {
    Duration offset{};
    read(json, offset);
    time = offset == never ? end_of_time : now_ + offset;
  }

 private:
  const Json& object_;
  Instant now_;
};

template <typename T>
std::optional<T> read(std::string_view text, Instant now, const char* pointer = "") try {
  const Json document = Json::parse(text);
  const Json& json = document.at(Json::json_pointer(pointer));
  T value;
  Reader(json, now).read(json, value);
  return value;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace sight_json
}  // namespace

// A name of its own keeps it out of the order of the sender's questions.
std::string write_look(const std::string& from, Look look) {
  return kube::json_text({{"from", from + "/look"}, {"look", sight_json::Writer({}).write(look)}});
}

std::optional<Look> read_look(std::string_view text) {
  return sight_json::read<Look>(text, {}, "/look");
}

std::string write_sight(SightAnswer answer, Instant now) {
  return kube::json_text(sight_json::Writer(now).write(answer));
}

std::optional<SightAnswer> read_sight(std::string_view text, Instant now) {
  return sight_json::read<SightAnswer>(text, now);
}

std::string write_history(History history) {
  return kube::json_text(sight_json::Writer({}).write(history));
}

// A merge sets the length of each step, and holds the whole to this release's bounds.
std::optional<History> read_history(std::string_view text, Instant now) {
  const std::optional<History> stored = sight_json::read<History>(text, {});
  if (!stored) {
    return std::nullopt;
  }
  History history;
  history.merge(*stored, now);
  return history;
}

}  // namespace rouse::activator
