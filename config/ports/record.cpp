#include "config/ports/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text/text.h"

namespace rouse::config::ports {
namespace {

constexpr unsigned record_version = 1;
constexpr size_t most_recorded_replicas = 256;
constexpr std::string_view empty_word = "-";
constexpr std::array<std::string_view, 3> assignment_state_words{"current", "replaced", "released"};
constexpr std::array<std::string_view, 3> replica_stage_words{"serving", "leaving", "closing"};

std::string_view as_word(std::string_view text) { return text.empty() ? empty_word : text; }

std::string take_record_word(std::string_view& line) {
  line = trim(line);
  const std::string_view word = trim(take_until(line, ' '));
  return std::string(word == empty_word ? "" : word);
}

template <typename Enum>
std::optional<Enum> named_in(const std::array<std::string_view, 3>& words, std::string_view word) {
  const auto place = static_cast<size_t>(std::ranges::find(words, word) - words.begin());
  return place < words.size() ? std::optional(static_cast<Enum>(place)) : std::nullopt;
}

// "20000-20004,20007".
std::string runs_of(const Numbers& numbers) {
  std::string text;
  for (auto number = numbers.begin(); number != numbers.end();) {
    const uint16_t first = *number;
    uint16_t last = first;
    for (++number; number != numbers.end() && *number == last + 1; ++number) {
      last = *number;
    }
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    text += last == first ? "" : fmt::format("-{}", last);
  }
  return text;
}

std::optional<Numbers> numbers_in_runs(std::string_view text) {
  Numbers numbers;
  while (!text.empty()) {
    std::string_view run = take_until(text, ',');
    const auto first = parse_number<uint16_t>(take_until(run, '-'));
    const auto last = run.empty() ? first : parse_number<uint16_t>(run);
    if (!first || !last || (!numbers.empty() && *first <= *numbers.rbegin())) {
      return std::nullopt;
    }
    if (*last < *first || numbers.size() + *last - *first >= most_numbers) {
      return std::nullopt;
    }
    for (unsigned number = *first; number <= *last; ++number) {
      numbers.insert(numbers.end(), static_cast<uint16_t>(number));
    }
  }
  return numbers;
}

// NUMBER NAMESPACE UID PORT STATE [SECONDS]
void read_assignment(std::string_view line, Record& record) {
  const uint16_t number = parse_number<uint16_t>(take_record_word(line)).value_or(0);
  PortKey port{take_record_word(line), take_record_word(line), take_record_word(line)};
  const auto state = named_in<Assignment::State>(assignment_state_words, take_record_word(line));
  if (number == 0 || !state) {
    return;
  }
  Assignment assignment{.port = std::move(port), .state = *state};
  if (state == Assignment::State::released) {
    assignment.released_at += std::chrono::seconds(parse_number<uint32_t>(trim(line)).value_or(0));
  }
  record.numbers.emplace(number, std::move(assignment));
}

// ID ADDRESS BEACON STAGE LISTENING TAKEN
void read_replica(std::string_view line, Record& record) {
  std::string id = take_record_word(line);
  const auto ip = Ip::parse(take_record_word(line));
  const auto port = parse_number<uint16_t>(take_record_word(line));
  const auto stage = named_in<Replica::Stage>(replica_stage_words, take_record_word(line));
  auto listening = numbers_in_runs(take_record_word(line));
  auto taken = numbers_in_runs(take_record_word(line));
  if (ip && port && stage && listening && taken && record.find(id) == nullptr) {
    record.replicas.push_back({.id = std::move(id),
                               .beacon = {.ip = *ip, .port = *port},
                               .stage = *stage,
                               .listening = *std::move(listening),
                               .taken = *std::move(taken)});
  }
}

}  // namespace

std::optional<Record> Record::read(const Texts& data) {
  const auto text = [&data](const std::string& key) {
    const auto found = data.find(key);
    return found == data.end() ? std::string_view() : trim(found->second);
  };
  if (parse_number<unsigned>(text("version")) > record_version) {
    return std::nullopt;
  }
  Record record{.last_given = parse_number<uint16_t>(text("last")).value_or(0)};
  for (std::string_view lines = text("numbers"); !lines.empty();) {
    read_assignment(take_until(lines, '\n'), record);
  }
  for (std::string_view lines = text("replicas");
       !lines.empty() && record.replicas.size() < most_recorded_replicas;) {
    read_replica(take_until(lines, '\n'), record);
  }
  return record;
}

Record::Texts Record::write() const {
  Texts data{{"version", std::to_string(record_version)}, {"last", std::to_string(last_given)}};
  std::string& number_lines = data["numbers"];
  for (const auto& [number, assignment] : numbers) {
    const auto& [port, state, released_at] = assignment;
    number_lines += fmt::format("{} {} {} {} {}", number, as_word(port.namespace_name),
                                as_word(port.service_uid), as_word(port.port_name),
                                assignment_state_words.at(static_cast<size_t>(state)));
    if (state == Assignment::State::released) {
      number_lines += fmt::format(" {}", released_at.time_since_epoch().count());
    }
    number_lines += '\n';
  }
  std::string& replica_lines = data["replicas"];
  for (const Replica& replica : replicas) {
    replica_lines +=
        fmt::format("{} {} {} {} {} {}\n", as_word(replica.id), replica.beacon.ip.text(),
                    replica.beacon.port, replica_stage_words.at(static_cast<size_t>(replica.stage)),
                    as_word(runs_of(replica.listening)), as_word(runs_of(replica.taken)));
  }
  return data;
}

const Replica* Record::find(const std::string& id) const {
  const auto found = std::ranges::find(replicas, id, &Replica::id);
  return found == replicas.end() ? nullptr : &*found;
}

// The oldest of those that will stay the longest.
const Replica* Record::writer() const {
  return replicas.empty() ? nullptr : &*std::ranges::min_element(replicas, {}, &Replica::stage);
}

}  // namespace rouse::config::ports
