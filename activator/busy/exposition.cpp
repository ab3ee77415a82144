#include "activator/busy/exposition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/text/text.h"

namespace rouse::activator {
namespace {

// Reads what follows a series' name: {LABEL="VALUE",...} NUMBER [MILLISECONDS] [# EXEMPLAR]
class SeriesParser {
 public:
  explicit SeriesParser(std::string_view rest) : rest_(rest) {}

  static bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == ':'; }

  std::optional<ExposedSeries> parse() {
    if (take('{') && !take_labels()) {
      return std::nullopt;
    }
    rest_ = rest_.substr(0, rest_.find('#'));
    const std::optional<double> value = take_number();
    if (!value || !take_time() || !trim(rest_).empty()) {
      return std::nullopt;
    }
    series_.value = *value;
    return std::move(series_);
  }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t'; }

  std::string_view take_while(bool (*wanted)(char)) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, wanted));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char c) {
    take_while(is_blank);
    const bool found = rest_.starts_with(c);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  bool take_labels() {
    while (!take('}')) {
      if (series_.labels.size() == ExposedSeries::label_limit || !take_label()) {
        return false;
      }
      if (!take(',')) {
        return take('}');
      }
    }
    return true;
  }

  bool take_label() {
    // Since Prometheus 3 a label's name may be quoted. No source that is read by label uses that.
    const std::string_view name = take_while(is_name_character);
    if ((name.empty() && !take_quoted()) || !take('=')) {
      return false;
    }
    std::optional<std::string> value = take_quoted();
    if (value) {
      series_.labels.emplace_back(name, std::move(*value));
    }
    return value.has_value();
  }

  std::optional<std::string> take_quoted() {
    if (!take('"')) {
      return std::nullopt;
    }
    std::string text;
    for (bool escaped = false; !rest_.empty();) {
      const char c = rest_.front();
      rest_.remove_prefix(1);
      if (std::exchange(escaped, false)) {
        text += c == 'n' ? '\n' : c;
      } else if (c == '"') {
        return text;
      } else if (c == '\\') {
        escaped = true;
      } else {
        text += c;
      }
    }
    return std::nullopt;
  }

  std::string_view take_word() {
    take_while(is_blank);
    return take_while([](char c) { return !is_blank(c); });
  }

  std::optional<double> take_number() {
    take('+');
    return parse_real(take_word());
  }

  bool take_time() {
    constexpr auto latest = std::chrono::floor<std::chrono::milliseconds>(Duration::max()).count();
    const std::string_view word = take_word();
    if (const auto count = parse_number<int64_t>(word); count && *count >= 0 && *count < latest) {
      series_.time = WallTime(std::chrono::milliseconds(*count));
    }
    // OpenMetrics writes seconds with a fraction.
    return word.empty() || parse_real(word);
  }

  std::string_view rest_;
  ExposedSeries series_;
};

}  // namespace

std::string_view ExposedSeries::label(std::string_view name) const {
  const auto found = std::ranges::find(labels, name, [](const auto& pair) { return pair.first; });
  return found == labels.end() ? std::string_view() : found->second;
}

std::optional<std::string> for_each_series(std::string_view text, std::string_view name,
                                           const std::function<void(const ExposedSeries&)>& visit) {
  text = without_byte_order_mark(text);
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_until(text, '\n'));
    if (!line.starts_with(name)) {
      continue;
    }
    const std::string_view rest = line.substr(name.size());
    if (!rest.empty() && SeriesParser::is_name_character(rest.front())) {
      continue;
    }
    const bool parted = rest.find_first_of("{ \t") == 0;
    const std::optional<ExposedSeries> series = parted ? SeriesParser(rest).parse() : std::nullopt;
    if (!series) {
      return fmt::format("line {} is not in Prometheus' text format", number);
    }
    visit(*series);
  }
  return std::nullopt;
}

}  // namespace rouse::activator
