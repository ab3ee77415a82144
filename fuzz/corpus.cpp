#include "fuzz/corpus.h"

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>

#include "base/files/file.h"
#include "base/text/text.h"

namespace rouse::fuzz {
namespace {

constexpr std::string_view title_mark = "\n=== ";

std::string unescape(std::string_view text) {
  std::string input(take_until(text, '\\'));
  while (!text.empty()) {
    const char kind = text.front();
    const auto byte = parse_number<uint8_t>(text.substr(1, 2), 16);
    text.remove_prefix(1);
    if (kind == 'x' && byte) {
      input += static_cast<char>(*byte);
      text = text.substr(2);
    } else if (const size_t at = std::string_view("rn\\").find(kind); at < 3) {
      input += "\r\n\\"[at];
    } else if (kind != '\n') {
      throw std::runtime_error(fmt::format("the corpus has an unknown escape \\{}", kind));
    }
    input += take_until(text, '\\');
  }
  return input;
}

}  // namespace

std::filesystem::path corpus_folder() { return CORPUS_FOLDER; }

std::vector<Seed> read_corpus(std::string_view target) {
  const std::string file = '\n' + read_file(corpus_folder() / fmt::format("{}.txt", target));
  const std::string_view text = std::string_view(file).substr(0, file.size() - 1);
  std::vector<Seed> seeds;
  for (size_t at = text.find(title_mark); at != std::string_view::npos;) {
    const size_t start = at + title_mark.size();
    at = text.find(title_mark, start);
    std::string_view entry = text.substr(0, at).substr(start);
    const std::string_view title = take_until(entry, '\n');
    seeds.push_back({.title = std::string(title), .input = unescape(entry)});
  }
  return seeds;
}

std::string escape(std::string_view input) {
  std::string text;
  for (const char c : input) {
    if (c == '\r' || c == '\\') {
      text += c == '\r' ? "\\r" : "\\\\";
    } else if (c == '\n' || (c >= ' ' && c <= '~')) {
      text += c;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  return text;
}

}  // namespace rouse::fuzz
