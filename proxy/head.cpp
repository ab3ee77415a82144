#include "proxy/head.h"

#include <fmt/chrono.h>

#include <ctime>

#include "base/text.h"

namespace rouse::proxy {
namespace {

size_t host_size(std::string_view authority) {
  return authority.starts_with('[') ? authority.find(']') + 1
                                    : std::min(authority.find(':'), authority.size());
}

}  // namespace

bool is_authority(std::string_view text) {
  std::string_view host = text.substr(0, host_size(text));
  const std::string_view port = text.substr(host.size());
  const bool literal = host.starts_with('[');
  if (literal) {
    host = host.substr(1, host.size() - 2);
  }
  // A comma is legal, but to many backends it makes the one Host a list of two.
  const std::string_view marks = literal ? ":." : ".-_~%!$&'()*+;=";
  const auto allowed = [marks](char c) {
    return is_alphanumeric(c) || marks.find(c) != std::string_view::npos;
  };
  return !host.empty() && std::ranges::all_of(host, allowed) &&
         (port.empty() || (port.front() == ':' && std::ranges::all_of(port.substr(1), is_digit)));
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
  thread_local std::time_t formatted_at = 0;
  thread_local std::string date;
  if (const std::time_t now = std::time(nullptr); now != formatted_at) {
    formatted_at = now;
    date = fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(now));
  }
  response.fields.add("Date", date);
}

}  // namespace rouse::proxy
