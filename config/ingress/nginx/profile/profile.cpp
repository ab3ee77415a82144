#include "config/ingress/nginx/profile/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/ingress/nginx/profile/catalogue.h"
#include "config/ingress/nginx/profile/draft.h"

namespace rouse::config::ingress::nginx {
namespace {

std::string_view value_in(const kube::Annotations& annotations, std::string_view name) {
  const auto found = annotations.find(name);
  return found == annotations.end() ? std::string_view() : trim(found->second);
}

bool asks_for_nothing(std::string_view value) {
  const std::string word = to_lower(trim(value));
  return word.empty() || word == "off" || parse_flag(word) == false;
}

// The controller's ConfigMap may have turned it on for all, so only a clear "off" counts.
bool turns_modsecurity_off(const kube::Annotations& annotations) {
  return parse_flag(value_in(annotations, "enable-modsecurity")) == false ||
         equal_ignoring_case(value_in(annotations, "modsecurity-snippet"), "SecRuleEngine Off");
}

void remark_on_unknown(Draft& draft, std::string_view name) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all(known_annotations().size());
    std::ranges::transform(known_annotations(), all.begin(), &KnownAnnotation::name);
    return all;
  }();
  if (stake_of(name) == Stake::none) {
    draft.differ(name, "is unknown, and has no effect" + suggest(name, names));
  } else {
    draft.close(name, "is unknown, and may be meant to restrict access" + suggest(name, names));
  }
}

void remark_on_untranslated(Draft& draft) {
  constexpr size_t most_annotations = 256;
  const kube::Annotations& annotations = draft.ingress().for_nginx;
  if (annotations.size() > most_annotations) {
    draft.close("*", fmt::format("an Ingress may have {} of these", most_annotations));
    draft.profile.host_wide.closed = true;
    return;
  }
  for (const auto& [name, value] : annotations) {
    const KnownAnnotation* known = find_annotation(name);
    if (known == nullptr) {
      remark_on_unknown(draft, name);
    } else if (known->treatment == Treatment::differs && !asks_for_nothing(value)) {
      draft.differ(name, fmt::format("has no effect: {}", known->instead));
    } else if (known->treatment == Treatment::closes && !asks_for_nothing(value) &&
               (name.starts_with("auth-") || !turns_modsecurity_off(annotations))) {
      draft.close(name, known->instead);
    }
  }
}

// ingress-nginx ignores these unless it is run with that prefix, and other controllers obey them.
// Charts write both.
void check_old_prefix(Draft& draft) {
  const kube::Annotations& current = draft.ingress().for_nginx;
  for (const auto& [name, value] : draft.ingress().for_old_nginx) {
    const bool is_allow_list = name == "whitelist-source-range" || name == "allowlist-source-range";
    const bool has_twin = is_allow_list ? current.contains("whitelist-source-range") ||
                                              current.contains("allowlist-source-range")
                                        : current.contains(name);
    const KnownAnnotation* known = find_annotation(name);
    if (known != nullptr && known->may_restrict() && !has_twin && !asks_for_nothing(value)) {
      draft.close(fmt::format("{}{}", kube::old_nginx_annotation_prefix, name),
                  fmt::format("may restrict access, but is read only with the prefix {}",
                              kube::nginx_annotation_prefix));
    }
  }
}

// A tunnel's requests cannot be seen, so of all that guards them only addresses can be checked.
void keep_what_a_tunnel_can_have(Draft& draft) {
  const RouteOptions& options = draft.options;
  const HostWide& wide = draft.profile.host_wide;
  const bool guards_host = wide.options.restrict_access() ||
                           std::ranges::any_of(wide.locations, [](const Location& location) {
                             return location.options.restrict_access();
                           });
  if (options.auth || options.fixed_status || guards_host) {
    draft.close("ssl-passthrough",
                "rouse cannot see the requests, which other annotations restrict");
  }
  if (options.nginx_limits) {
    draft.differ("ssl-passthrough", "the limit-* annotations have no effect on a tunnel");
  }
  if (options.redirect_https == false) {
    draft.differ("ssl-redirect", "with passthrough, plain HTTP is always redirected");
  }
  draft.options = {.allow = options.allow, .deny = options.deny};
  draft.profile = {.applies = true,
                   .faults = std::move(draft.profile.faults),
                   .differences = std::move(draft.profile.differences),
                   .passthrough = true,
                   .aliases = std::move(draft.profile.aliases),
                   .host_wide = {.closed = wide.closed || guards_host}};
}

}  // namespace

bool is_own_guard(std::string_view key, std::string_view value) {
  const std::string_view section = take_until(key, '.');
  return (section == "allow" || section == "deny" || section == "auth") &&
         !equal_ignoring_case(trim(value), "false");
}

bool asks_for_passthrough(const kube::Ingress& ingress) {
  const auto has_root = [](const kube::Ingress::Rule& rule) {
    return std::ranges::any_of(
        rule.paths, [](const kube::Ingress::Path& path) { return path.or_root() == "/"; });
  };
  return equal_ignoring_case(value_in(ingress.annotations, "tls"), "passthrough") ||
         (parse_flag(value_in(ingress.for_nginx, "ssl-passthrough")) == true &&
          (ingress.default_backend || std::ranges::any_of(ingress.rules, has_root)));
}

Profile read_profile(const kube::Ingress& ingress, bool by_default) {
  Draft draft(ingress);
  draft.profile.applies = by_default || !ingress.for_nginx.empty();
  read_canary(draft);
  if (draft.profile.canary) {
    return std::move(draft.profile);  // All else is the main Ingress's to say.
  }
  draft.profile.passthrough = asks_for_passthrough(ingress);
  check_old_prefix(draft);
  if (!draft.profile.applies) {
    return std::move(draft.profile);
  }
  remark_on_untranslated(draft);
  read_access(draft);
  read_backend(draft);
  read_rewriting(draft);
  read_snippets(draft);
  if (draft.profile.passthrough) {
    keep_what_a_tunnel_can_have(draft);
  }

  Profile& profile = draft.profile;
  profile.options = profile.options_with_tls = SharedValue(std::move(draft.options));
  if (!profile.options->redirect_https && !profile.passthrough) {
    profile.options_with_tls.edit().redirect_https = true;
  }
  return std::move(profile);
}

}  // namespace rouse::config::ingress::nginx
