#include "proxy/http/head.h"

#include <fmt/chrono.h>

#include <ctime>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

size_t host_size(std::string_view authority) {
  return authority.starts_with('[') ? authority.find(']') + 1
                                    : std::min(authority.find(':'), authority.size());
}

bool carries_http(std::string_view protocol) {
  return equal_ignoring_case(protocol, "h2c") || equal_ignoring_case(protocol, "h2") ||
         equal_ignoring_case(protocol, "http") || equal_ignoring_case(protocol, "tls");
}

}  // namespace

std::string_view reason_phrase(unsigned status) {
  static constexpr auto phrases = std::to_array<std::pair<unsigned, std::string_view>>({
      {100, "Continue"},
      {101, "Switching Protocols"},
      {200, "OK"},
      {201, "Created"},
      {204, "No Content"},
      {206, "Partial Content"},
      {301, "Moved Permanently"},
      {302, "Found"},
      {303, "See Other"},
      {304, "Not Modified"},
      {307, "Temporary Redirect"},
      {308, "Permanent Redirect"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {408, "Request Timeout"},
      {410, "Gone"},
      {413, "Content Too Large"},
      {414, "URI Too Long"},
      {421, "Misdirected Request"},
      {429, "Too Many Requests"},
      {431, "Request Header Fields Too Large"},
      {500, "Internal Server Error"},
      {502, "Bad Gateway"},
      {503, "Service Unavailable"},
      {504, "Gateway Timeout"},
  });
  const auto* known = std::ranges::find(phrases, status, [](const auto& p) { return p.first; });
  return known == phrases.end() ? "" : known->second;
}

Text tunnel_protocols(std::string_view upgrade) {
  Text kept;
  while (!upgrade.empty()) {
    const std::string_view protocol = trim(take_until(upgrade, ','));
    const std::string_view name = trim(protocol.substr(0, protocol.find('/')));
    if (!name.empty() && !carries_http(name)) {
      kept.append(kept.empty() ? "" : ", ").append(protocol);
    }
  }
  return kept;
}

bool is_authority(std::string_view text) {
  std::string_view host = text.substr(0, host_size(text));
  const std::string_view port = text.substr(host.size());
  const bool literal = host.starts_with('[');
  if (literal) {
    host = host.substr(1, host.size() - 2);
  }
  // A comma is legal, but to many backends it makes the one Host a list of two.
  const std::string_view marks = literal ? ":" : "-_~%!$&'()*+;=";
  const auto allowed = [marks](char c) {
    return is_alphanumeric(c) || c == '.' || marks.find(c) != std::string_view::npos;
  };
  return !host.empty() && std::ranges::all_of(host, allowed) &&
         (port.empty() || (port.front() == ':' && std::ranges::all_of(port.substr(1), is_digit)));
}

bool same_authority(std::string_view a, std::string_view b, bool https) {
  const auto without_default_port = [port = std::string_view(https ? ":443" : ":80")](auto text) {
    return text.substr(0, text.size() - (text.ends_with(port) ? port.size() : 0));
  };
  return equal_ignoring_case(without_default_port(a), without_default_port(b));
}

std::string_view host_of(std::string_view authority) {
  std::string_view host = authority.substr(0, host_size(authority));
  if (host.ends_with('.')) {
    host.remove_suffix(1);
  }
  return host;
}

void ensure_date(Head& response) {
  if (response.fields.find(FieldKind::date)) {
    return;
  }
  static thread_local std::time_t formatted_at = 0;
  static thread_local std::string date;
  if (const std::time_t now = std::time(nullptr); now != formatted_at) {
    formatted_at = now;
    date = fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(now));
  }
  response.fields.add("Date", date);
}

}  // namespace rouse::proxy
