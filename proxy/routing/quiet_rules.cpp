#include "proxy/routing/quiet_rules.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

bool meets_path(const config::Quiet& rule, std::string_view path) {
  if (!rule.path || path == *rule.path) {
    return true;
  }
  return !rule.exact &&
         (*rule.path == "/" || (path.starts_with(*rule.path) && path[rule.path->size()] == '/'));
}

// A rule for the polling under some path must not catch the work on a WebSocket beneath it.
bool meets_kind(const config::Quiet& rule, const Head& request) {
  if (rule.websocket != config::Quiet::WebSocket::no) {
    return equal_ignoring_case(request.upgrade, "websocket");
  }
  return request.upgrade.empty() &&
         std::ranges::count(rule.methods, std::string_view(request.method)) > 0;
}

bool meets_user_agent(const config::Quiet& rule, const Head& request) {
  if (!rule.user_agent) {
    return true;
  }
  const std::string_view agent = request.fields.find(FieldKind::user_agent).value_or("");
  return !std::ranges::search(agent, *rule.user_agent, {}, [](char c) {
            return to_lower(c);
          }).empty();
}

}  // namespace

const config::Quiet* find_quiet_rule(std::span<const config::Quiet> rules, const Head& request,
                                     std::string_view path) {
  const auto found = std::ranges::find_if(rules, [&](const config::Quiet& rule) {
    return meets_path(rule, path) && meets_kind(rule, request) && meets_user_agent(rule, request);
  });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace rouse::proxy
