#include "proxy/http/grpc.h"

#include <fmt/core.h>

#include <array>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

constexpr std::array<std::pair<char, Duration>, 6> timeout_units{
    {{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}}};
constexpr int64_t largest_timeout_count = 99'999'999;

}  // namespace

bool is_grpc(const Head& request) {
  return request.fields.find("content-type").value_or("").starts_with("application/grpc");
}

std::optional<Duration> grpc_timeout(const Head& request) {
  const std::string_view text = request.fields.find(FieldKind::grpc_timeout).value_or("");
  for (const auto& [letter, unit] : timeout_units) {
    if (text.ends_with(letter)) {
      const auto count = parse_number<uint32_t>(text.substr(0, text.size() - 1));
      return count && *count < never / unit ? std::optional(*count * unit) : std::nullopt;
    }
  }
  return std::nullopt;
}

void set_grpc_timeout(Head& request, Duration timeout) {
  for (const auto& [letter, unit] : timeout_units) {
    if (const int64_t count = std::max(timeout, 1ns) / unit; count <= largest_timeout_count) {
      request.fields.remove(FieldKind::grpc_timeout);
      request.fields.add("grpc-timeout", fmt::format("{}{}", count, letter));
      return;
    }
  }
}

}  // namespace rouse::proxy
