#include "config/formats/formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "kube/values.h"

namespace rouse::config::format {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

// In milliseconds, largest first.
constexpr std::array<Unit, 5> time_units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr Duration longest_time = std::chrono::days(3650);

// Largest first. A final "B" may be left out.
constexpr std::array<Unit, 9> byte_units{{{"TiB", uint64_t{1} << 40},
                                          {"TB", 1'000'000'000'000},
                                          {"GiB", 1 << 30},
                                          {"GB", 1'000'000'000},
                                          {"MiB", 1 << 20},
                                          {"MB", 1'000'000},
                                          {"KiB", 1 << 10},
                                          {"kB", 1000},
                                          {"B", 1}}};

struct Quantity {
  double amount;
  std::string_view unit;
};

// Removes a number such as "1.5" and the letters after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  double amount = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
  if (error != std::errc{} || !(is_digit(text.front()) || text.front() == '.')) {
    return std::nullopt;
  }
  text = trim({end, text.end()});
  const std::string_view unit = text.substr(0, text.find_first_of("0123456789 "));
  text = trim(text.substr(unit.size()));
  return Quantity{.amount = amount, .unit = unit};
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return equal_ignoring_case(trim(text), word); });
}

bool means_yes(std::string_view text) { return is_one_of(text, {"true", "yes", "on"}); }
bool means_no(std::string_view text) { return is_one_of(text, {"false", "no", "off"}); }

}  // namespace

BadValue::BadValue(std::string_view text, std::string_view complaint)
    : std::runtime_error(fmt::format("{} {}", quote(text), complaint)) {}

bool Boolean::matches(std::string_view text) { return means_yes(text) || means_no(text); }

bool Boolean::parse(std::string_view text) {
  if (!means_yes(text) && !means_no(text)) {
    throw BadValue(text, "is neither true nor false");
  }
  return means_yes(text);
}

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most) {
  std::string_view digits = trim(text);
  // Some tools write every JSON number with a point.
  digits.remove_suffix(digits.ends_with(".0") ? 2 : 0);
  const auto count = parse_number<uint64_t>(digits);
  if (!count || *count < least || *count > most) {
    throw BadValue(text, fmt::format("is not a whole number from {} to {}", least, most));
  }
  return *count;
}

double Number::parse(std::string_view text) const {
  const auto number = parse_real(trim(text));
  if (!number || !(*number >= least && *number <= most)) {
    throw BadValue(text, fmt::format("is not a number from {} to {}", least, most));
  }
  return *number;
}

std::string Number::print(double value) { return fmt::format("{}", value); }

double Cores::parse(std::string_view text) {
  std::string_view rest = trim(text);
  const auto quantity = take_quantity(rest);
  if (!quantity || !rest.empty() || !(quantity->unit.empty() || quantity->unit == "m")) {
    throw BadValue(text, "is not an amount of CPU such as 200m, or 0.2 for as many cores");
  }
  const double millicores = std::round(quantity->amount * (quantity->unit.empty() ? 1000 : 1));
  if (millicores < 1 || millicores > 10'000'000) {
    throw BadValue(text, "is not from 1m to 10000 cores");
  }
  return millicores / 1000;
}

std::string Cores::print(double value) { return fmt::format("{}m", std::lround(value * 1000)); }

double Percent::parse(std::string_view text) {
  std::string_view rest = trim(text);
  const auto quantity = take_quantity(rest);
  if (quantity && quantity->unit.empty() && quantity->amount != 0) {
    throw BadValue(text, "could be a share or a percentage; write it with a sign, as in 10%");
  }
  if (!quantity || !rest.empty() || !is_one_of(quantity->unit, {"", "%"}) ||
      quantity->amount >= 100) {
    throw BadValue(text, "is not a percentage below 100%, such as 10%");
  }
  return std::round(quantity->amount * 100) / 100;
}

std::string Percent::print(double value) { return fmt::format("{}%", value); }

double Amount::parse(std::string_view text) {
  std::string_view quantity = trim(text);
  quantity.remove_suffix(quantity.ends_with('B') ? 1 : 0);
  const auto amount = kube::parse_quantity(quantity);
  if (!amount || *amount > 1e18) {
    throw BadValue(text, "is not an amount such as 1, 500m or 24Gi");
  }
  return *amount;
}

size_t Bytes::parse(std::string_view text) const {
  std::string_view rest = trim(text);
  const auto quantity = take_quantity(rest);
  const auto* unit = std::ranges::find_if(byte_units, [&quantity](const Unit& known) {
    return quantity &&
           is_one_of(quantity->unit, {known.name, known.name.substr(0, known.name.size() - 1)});
  });
  if (!quantity || unit == byte_units.end() || !rest.empty()) {
    throw BadValue(text, "is not a size such as 64KiB, 1MB or 4096");
  }
  const double bytes = std::round(quantity->amount * static_cast<double>(unit->factor));
  if (bytes < static_cast<double>(least) || bytes > static_cast<double>(most)) {
    throw BadValue(text, fmt::format("is not a size from {} to {}", print(least), print(most)));
  }
  return static_cast<size_t>(bytes);
}

std::string Bytes::print(size_t value) {
  if (value == 0) {
    return "0";
  }
  const Unit& unit = *std::ranges::find_if(
      byte_units, [value](const Unit& known) { return value % known.factor == 0; });
  return fmt::format("{}{}", value / unit.factor, unit.name);
}

Duration Time::parse(std::string_view text) {
  if (is_one_of(text, {"never"})) {
    return never;
  }
  std::string_view rest = trim(text);
  double total = 0;
  const auto* unit = time_units.begin();
  do {
    const auto quantity = take_quantity(rest);
    if (quantity && quantity->unit.empty() && rest.empty() && unit == time_units.begin()) {
      if (quantity->amount == 0) {
        return 0s;
      }
      throw BadValue(text, fmt::format("needs a unit, as in {0}s or {0}m", quantity->amount));
    }
    // Units must get smaller, so that "1m30m" is caught as the slip that it is.
    unit = std::find_if(unit, time_units.end(), [&quantity](const Unit& known) {
      return quantity && equal_ignoring_case(quantity->unit, known.name);
    });
    if (!quantity || unit == time_units.end()) {
      throw BadValue(text, "is not a duration such as 250ms, 90s, 1h30m, 2d, 0 or never");
    }
    total += quantity->amount * static_cast<double>(unit->factor);
    ++unit;
  } while (!rest.empty());

  const std::chrono::duration<double, std::milli> time(total);
  if (time > longest_time) {
    throw BadValue(text, fmt::format("is over {}; for no limit, write never", print(longest_time)));
  }
  if (time > 0ms && time < 1ms) {
    throw BadValue(text, "is under 1ms");
  }
  return std::chrono::round<std::chrono::milliseconds>(time);
}

std::string Time::print(Duration value) {
  if (value == never) {
    return "never";
  }
  std::string text;
  auto rest = static_cast<uint64_t>(value / 1ms);
  for (const auto& [name, factor] : time_units) {
    if (rest >= factor) {
      text += fmt::format("{}{}", rest / factor, name);
      rest %= factor;
    }
  }
  return text.empty() ? "0s" : text;
}

Duration Timeout::parse(std::string_view text) {
  const Duration time = Time::parse(text);
  if (time == 0s) {
    throw BadValue(text, "would run out at once; for no limit, write never");
  }
  return time;
}

Duration TimeWithin::parse(std::string_view text) const {
  const Duration time = Time::parse(text);
  if (time < least || time > most) {
    throw BadValue(text, fmt::format("is not from {} to {}", print(least), print(most)));
  }
  return time;
}

size_t parse_word(std::string_view text, std::span<const std::string_view> words) {
  const auto word = std::ranges::find(words, Keyword::parse(text),
                                      [](std::string_view each) { return to_lower(each); });
  if (word == words.end()) {
    throw BadValue(text, fmt::format("is not one of {}", fmt::join(words, ", ")));
  }
  return static_cast<size_t>(word - words.begin());
}

std::string Text::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw BadValue("holds a NUL byte");  // Unquoted, as it may be a secret.
  }
  return std::string(text);
}

std::string NonBlank::parse(std::string_view text) {
  if (trim(text).empty()) {
    throw BadValue("must not be empty");
  }
  return Text::parse(text);
}

std::string Keyword::parse(std::string_view text) { return to_lower(trim(text)); }

std::filesystem::path FilePath::parse(std::string_view text) const {
  std::filesystem::path written = NonBlank::parse(text);
  if (text.starts_with("~/")) {
    const char* home = secure_getenv("HOME");
    if (home == nullptr) {
      throw BadValue(text, "needs HOME, which is not set");
    }
    written = std::string(home).append(text.substr(1));
  }
  // ".." stays, because after a symbolic link it does not undo the step before.
  std::filesystem::path path;
  for (const auto& step : folder / written) {
    if (!step.empty() && step != ".") {
      path /= step;
    }
  }
  return path;
}

AccessLog::Value AccessLog::parse(std::string_view text) const {
  // Tools that follow YAML 1.1 rewrite "off" as "false".
  if (means_no(text)) {
    return {Logging::Access::off, {}};
  }
  if (is_one_of(text, {"stdout"})) {
    return {Logging::Access::standard_output, {}};
  }
  if (means_yes(text) || is_one_of(text, {"stderr", "none", "-"})) {
    throw BadValue(text, "is not off or stdout; for a file of that name, start it with ./");
  }
  return {Logging::Access::file, file.parse(text)};
}

std::string AccessLog::print(const Value& value) {
  const auto& [access, path] = value;
  if (access == Logging::Access::file) {
    return FilePath::print(path);
  }
  return access == Logging::Access::off ? "off" : "stdout";
}

WakeSize::Value WakeSize::parse(std::string_view text) {
  if (is_one_of(text, {"last", "auto"})) {
    return {std::nullopt, is_one_of(text, {"auto"})};
  }
  try {
    return {count.parse(text), false};
  } catch (const BadValue& bad) {
    throw BadValue(fmt::format("{}, auto or last", bad.what()));
  }
}

std::string WakeSize::print(const Value& value) {
  const auto& [size, automatic] = value;
  if (size) {
    return std::to_string(*size);
  }
  return automatic ? "auto" : "last";
}

Page WaitingPage::parse(std::string_view text) const {
  return Boolean::matches(text) ? Page{.shown = Boolean::parse(text)}
                                : Page{.shown = true, .file = file.parse(text)};
}

std::string WaitingPage::print(const Page& value) {
  return value.file ? FilePath::print(*value.file) : Boolean::print(value.shown);
}

Quiet::WebSocket WebSocketMode::parse(std::string_view text) {
  using enum Quiet::WebSocket;
  if (is_one_of(text, {"idle"})) {
    return idle;
  }
  if (!Boolean::matches(text)) {
    throw BadValue(text, "is not one of true, false, idle");
  }
  return means_yes(text) ? yes : no;
}

std::string WebSocketMode::print(Quiet::WebSocket value) {
  return value == Quiet::WebSocket::idle ? "idle" : Boolean::print(value == Quiet::WebSocket::yes);
}

std::string Body::parse(std::string_view text) {
  constexpr size_t longest = size_t{64} << 10;
  if (text.size() > longest) {
    throw BadValue(text, fmt::format("is over {} long", Bytes::print(longest)));
  }
  return Text::parse(text);
}

}  // namespace rouse::config::format
