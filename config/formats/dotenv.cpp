#include "config/formats/dotenv.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/printable.h"
#include "base/text/text.h"
#include "config/formats/formats.h"

namespace rouse::config {
namespace {

constexpr std::string_view dotenv_blanks = " \t\v\f";

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) {
      plain += text[at] == '\r' ? '\n' : text[at];
    }
  }
  return plain;
}

class DotenvParser {
 public:
  explicit DotenvParser(std::string_view text) : rest_(text) {}

  Dotenv parse() && {
    while (skip_to_statement()) {
      const int line = line_;
      try {
        read_statement(line);
      } catch (const format::BadValue& bad) {
        return {.error = Dotenv::Error{.line = line, .message = bad.what()}};
      }
    }
    return std::move(parsed_);
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }

  bool skip_blanks() { return !take(rest_.find_first_not_of(dotenv_blanks)).empty(); }
  [[nodiscard]] bool at_line_end() const { return rest_.empty() || rest_.front() == '\n'; }

  bool skip_to_statement() {
    while (true) {
      take(rest_.find_first_not_of(" \t\v\f\n"));
      if (!rest_.starts_with('#')) {
        return !rest_.empty();
      }
      take(rest_.find('\n'));
    }
  }

  std::string_view take_name() {
    const auto is_part = [](char c) {
      return is_alphanumeric(c) || std::string_view("_.-[]").find(c) != std::string_view::npos;
    };
    const std::string_view name =
        take(static_cast<size_t>(std::ranges::find_if_not(rest_, is_part) - rest_.begin()));
    skip_blanks();
    return name;
  }

  void read_statement(int line) {
    std::string_view name = take_name();
    if (name == "export" && !at_line_end() && !rest_.starts_with('=')) {
      name = take_name();
    }
    if (!name.empty() && at_line_end()) {
      return;  // It asks for rouse's own value, which a command inherits anyway.
    }
    if (name.empty() || !(rest_.starts_with('=') || rest_.starts_with(':'))) {
      throw format::BadValue(
          "expected NAME=VALUE, with only ASCII letters, digits and _.-[] in the name; a value of "
          "several lines needs quotes");
    }
    take(1);
    std::string value = take_value();
    if (value.find('\0') != std::string::npos) {
      throw format::BadValue("the value has a NUL byte, which no variable can hold");
    }
    if (!is_utf8(value)) {
      throw format::BadValue("the value is not UTF-8; save the file as UTF-8");
    }
    if (parsed_.variables.size() == Dotenv::max_variables) {
      throw format::BadValue(fmt::format("the file has over {} variables", Dotenv::max_variables));
    }
    parsed_.variables.push_back({.name = std::string(name), .value = std::move(value)});
    parsed_.lines.push_back(line);
  }

  std::string take_value() {
    if (skip_blanks() && rest_.starts_with('#')) {
      return {};
    }
    if (!rest_.starts_with('"') && !rest_.starts_with('\'')) {
      const std::string_view text = take(rest_.find('\n'));
      return std::string(trim(text.substr(0, text.find(" #"))));
    }
    const char mark = take(1).front();
    std::string value;
    while (!rest_.starts_with(mark)) {
      if (rest_.empty()) {
        throw format::BadValue("the value's quote is never closed");
      }
      value += mark == '"' ? take_in_double_quotes() : take_in_single_quotes();
    }
    take(1);
    if (!skip_blanks() && !at_line_end() && !rest_.starts_with('#')) {
      throw format::BadValue(
          "the value goes on after its closing quote; write \\ before a quote inside it");
    }
    return value;
  }

  std::string take_in_single_quotes() {
    if (rest_.starts_with("\\'")) {
      return std::string(take(2).substr(1));
    }
    const std::string_view piece = take(rest_.starts_with("\\\\") ? 2 : 1);
    return piece == "$" ? "$$" : std::string(piece);
  }

  std::string take_in_double_quotes() {
    constexpr std::string_view letters = "abfnrtv\"\\$";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\"\\$";
    if (!rest_.starts_with('\\') || rest_.size() < 2) {
      return std::string(take(1));
    }
    char meant = 0;
    if (const size_t letter = letters.find(rest_[1]); letter != std::string_view::npos) {
      meant = meanings[letter];
      take(2);
    } else if (const auto code = parse_number<unsigned>(rest_.substr(2, 3), 8);
               rest_[1] == '0' && rest_.size() >= 5 && code && *code < 128) {
      meant = static_cast<char>(*code);
      take(5);
    } else {
      return std::string(take(1));
    }
    return meant == '$' ? "$$" : std::string{meant};
  }

  std::string_view rest_;
  int line_ = 1;
  Dotenv parsed_;
};

std::string take_reference_name(std::string_view& text) {
  if (text.empty() || is_digit(text.front())) {
    return {};
  }
  std::string name(text.begin(), std::ranges::find_if_not(
                                     text, [](char c) { return is_alphanumeric(c) || c == '_'; }));
  text.remove_prefix(name.size());
  return name;
}

// Up to the brace that closes one which has been opened. That brace is dropped.
std::string_view take_braced(std::string_view& text) {
  size_t open = 1;
  for (size_t at = 0; at < text.size(); ++at) {
    open += text[at] == '{' ? 1U : 0U;
    if (text[at] == '}' && --open == 0) {
      return std::exchange(text, text.substr(at + 1)).substr(0, at);
    }
  }
  throw format::BadValue(fmt::format(R"(a "${{" is never closed; {})", Dotenv::dollar_advice));
}

class Interpolation {
 public:
  explicit Interpolation(const FindVariable& find) : find_(find) {}

  Interpolated run(std::string_view text) && {
    std::string value = fill(text, 0);
    return {.value = std::move(value), .left_out_unset = left_out_unset_};
  }

 private:
  std::string fill(std::string_view text, size_t depth) {
    constexpr size_t deepest = 32;
    if (depth > deepest) {
      throw format::BadValue(fmt::format("the value has references over {} deep", deepest));
    }
    std::string filled;
    while (text.find('$') != std::string_view::npos) {
      filled += take_until(text, '$');
      if (text.starts_with('{')) {
        text.remove_prefix(1);
        filled += fill_braced(take_braced(text), depth);
      } else if (const std::string name = take_reference_name(text); !name.empty()) {
        filled += value_or_empty(name);
      } else {
        filled += '$';
        text.remove_prefix(text.starts_with('$') ? 1 : 0);
      }
    }
    return filled.append(text);
  }

  std::string_view value_or_empty(const std::string& name) {
    const std::optional<std::string_view> value = find_(name);
    left_out_unset_ = left_out_unset_ || !value;
    return value.value_or("");
  }

  std::string fill_braced(std::string_view inside, size_t depth) {
    const std::string name = take_reference_name(inside);
    if (!name.empty() && inside.empty()) {
      return std::string(value_or_empty(name));
    }
    const bool empty_is_unset = inside.starts_with(':');
    inside.remove_prefix(empty_is_unset ? 1 : 0);
    if (name.empty() || inside.find_first_of("-+?") != 0) {
      throw format::BadValue(fmt::format(
          R"(a "${{" starts neither ${{NAME}} nor ${{NAME:-default}}; {})", Dotenv::dollar_advice));
    }
    std::optional<std::string_view> value = find_(name);
    if (empty_is_unset && value && value->empty()) {
      value.reset();
    }
    switch (inside.front()) {
      case '-':
        return value ? std::string(*value) : fill(inside.substr(1), depth + 1);
      case '+':
        return value ? fill(inside.substr(1), depth + 1) : "";
      default:
        if (!value) {
          throw format::BadValue(
              R"(a variable that the value requires with "?" is not set, or is empty)");
        }
        return std::string(*value);
    }
  }

  const FindVariable& find_;
  bool left_out_unset_ = false;
};

}  // namespace

Dotenv parse_dotenv(std::string_view text) {
  const std::string plain = with_plain_line_ends(without_byte_order_mark(text));
  return DotenvParser(plain).parse();
}

Interpolated interpolate(std::string_view value, const FindVariable& find) {
  return Interpolation(find).run(value);
}

}  // namespace rouse::config
