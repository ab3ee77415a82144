#include "activator/peers/wire.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "kube/json.h"
#include "kube/json_text.h"

namespace rouse::activator::wire {
namespace {

using kube::Json;
using Written = nlohmann::json;

unsigned whole(double number) {
  return static_cast<unsigned>(std::clamp<double>(number, 0, std::numeric_limits<unsigned>::max()));
}

// Rounded down and cut off at 49 days, either of which only makes it seem more recent.
std::optional<unsigned> age_of(std::optional<Instant> time, Instant now) {
  if (!time) {
    return std::nullopt;
  }
  return whole(static_cast<double>((now - *time) / 1ms));
}

std::optional<Instant> time_of(const Json& age, Instant now) {
  return age.number() ? std::optional(now - *age.number() * 1ms) : std::nullopt;
}

// Most of a message would be blanks, and whatever is absent reads as one.
template <typename Value>
void put(Written& object, const char* key, const Value& value) {
  if (value != Value{}) {
    object[key] = value;
  }
}

template <typename Value>
void put(Written& object, const char* key, const std::optional<Value>& value) {
  if (value) {
    object[key] = *value;
  }
}

void put_list(Written& object, const char* key, const auto& items, const auto& write_item) {
  for (const auto& item : items) {
    object[key].push_back(write_item(item));
  }
}

std::set<std::string> read_keys(const Json& list) {
  std::set<std::string> keys;
  for (const Json& key : list.items()) {
    keys.insert(key.text());
  }
  return keys;
}

Written write_share(const std::string& workload, const Share& share, Instant now) {
  const Load& load = share.load;
  Written json;
  put(json, "workload", workload);
  put(json, "recent_milli", whole(load.recent * 1000));
  put(json, "peak", load.peak);
  put(json, "stable_milli", whole(load.stable * 1000));
  put(json, "panic_milli", whole(load.panic * 1000));
  put(json, "at_least", load.at_least);
  put(json, "seen_ms", age_of(load.last_seen, now));
  put(json, "woke", share.woke);
  put(json, "waits", share.waits);
  return json;
}

Share read_share(const Json& json, Instant now) {
  const auto number = [&json](std::string_view key) { return json[key].number().value_or(0); };
  return {.load = {.recent = number("recent_milli") / 1000.0,
                   .peak = number("peak"),
                   .stable = number("stable_milli") / 1000.0,
                   .panic = number("panic_milli") / 1000.0,
                   .at_least = number("at_least"),
                   .last_seen = time_of(json["seen_ms"], now)},
          .woke = json["woke"].flag(),
          .waits = json["waits"].flag().value_or(false)};
}

Written write_poll(const UsagePoll& poll) {
  Written json;
  put(json, "workload", poll.workload);
  put(json, "all_but", poll.cordon.all_but);
  put(json, "gone", poll.cordon.gone);
  return json;
}

UsagePoll read_poll(const Json& json) {
  return {.workload = json["workload"].text(),
          .cordon = {
              .all_but = json["all_but"] ? std::optional(read_keys(json["all_but"])) : std::nullopt,
              .gone = read_keys(json["gone"])}};
}

Written write_usage(const Usage& usage, Instant now) {
  Written json;
  json["in_flight"] = usage.in_flight;  // Without it, the answer is malformed.
  put(json, "held", usage.held);
  put(json, "parting", usage.closing);
  put(json, "ended_ms", age_of(usage.last_end, now));
  put(json, "unlisted_ended_ms", age_of(usage.last_end_unlisted, now));
  put_list(json, "backends", usage.backends, [now](const auto& entry) {
    Written backend;
    put(backend, "copy", entry.first);
    put(backend, "in_flight", entry.second.in_flight);
    put(backend, "ended_ms", age_of(entry.second.last_end, now));
    return backend;
  });
  put(json, "waking", usage.waking);
  put(json, "needed", usage.needed);
  put(json, "relied_on", usage.relied_on);
  if (usage.pinned_until > now) {
    put(json, "pinned_ms", age_of(now, *usage.pinned_until));
  }
  if (!usage.dozes.empty()) {
    put(json, "doze", *usage.dozes.begin());
  }
  put(json, "doubt", usage.doubt);
  return json;
}

Usage read_usage(const Json& json, Instant now) {
  Usage usage{
      .in_flight = json["in_flight"].number().value_or(0),
      .held = json["held"].number().value_or(0),
      .closing = json["parting"].number().value_or(0),
      .last_end = time_of(json["ended_ms"], now),
      .last_end_unlisted = time_of(json["unlisted_ended_ms"], now),
      .waking = json["waking"].flag().value_or(false),
      .needed = json["needed"].flag().value_or(false),
      .relied_on = json["relied_on"].flag().value_or(false),
      .dozes = {json["doze"].text()},
      .doubt = json["in_flight"].number() ? json["doubt"].text() : "its answer is malformed"};
  if (const auto pinned = json["pinned_ms"].number()) {
    usage.pinned_until = now + *pinned * 1ms;
  }
  for (const Json& backend : json["backends"].items()) {
    usage.backends[backend["copy"].text()] = {
        .in_flight = backend["in_flight"].number().value_or(0),
        .last_end = time_of(backend["ended_ms"], now)};
  }
  return usage;
}

}  // namespace

std::string write(const Question& question, Instant now) {
  const auto share = [now](const auto& entry) {
    return write_share(entry.first, entry.second, now);
  };
  Written message;
  message["from"] = question.from;
  put(message, "serial", question.serial);
  put_list(message, "shares", question.shares, share);
  put_list(message, "surveys", question.usage_polls, write_poll);
  if (question.sleep) {
    message["sleep"] = {{"workload", question.sleep->workload}, {"force", question.sleep->force}};
  }
  return kube::json_text(message);
}

std::string write(const Answer& answer, Instant now) {
  const auto usage = [now](const Usage& each) { return write_usage(each, now); };
  Written message;
  message["from"] = answer.from;
  put_list(message, "usages", answer.usages, usage);
  put(message, "leading", answer.leading);
  put(message, "refusal", answer.refusal);
  put(message, "needs_force", answer.needs_force);
  return kube::json_text(message);
}

std::optional<Question> read_question(std::string_view text, Instant now) {
  const Json json = Json::parse(text);
  Question question{.from = json["from"].text(), .serial = json["serial"].number().value_or(0)};
  if (question.from.empty()) {
    return std::nullopt;
  }
  for (const Json& share : json["shares"].items()) {
    question.shares[share["workload"].text()] = read_share(share, now);
  }
  for (const Json& poll : json["surveys"].items()) {
    question.usage_polls.push_back(read_poll(poll));
  }
  question.looks = static_cast<bool>(json["look"]);
  if (const Json sleep = json["sleep"]) {
    question.sleep = {.workload = sleep["workload"].text(),
                      .force = sleep["force"].flag().value_or(false)};
  }
  return question;
}

std::optional<Answer> read_answer(std::string_view text, Instant now) {
  const Json json = Json::parse(text);
  Answer answer{.from = json["from"].text(),
                .leading = json["leading"].flag().value_or(false),
                .needs_force = json["needs_force"].flag().value_or(false)};
  if (answer.from.empty()) {
    return std::nullopt;
  }
  for (const Json& usage : json["usages"].items()) {
    answer.usages.push_back(read_usage(usage, now));
  }
  if (json["refusal"]) {
    answer.refusal = json["refusal"].text();
  }
  return answer;
}

}  // namespace rouse::activator::wire
