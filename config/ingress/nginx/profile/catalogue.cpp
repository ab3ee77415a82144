#include "config/ingress/nginx/profile/catalogue.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text/text.h"
#include "config/diagnostics.h"

namespace rouse::config::ingress::nginx {
namespace {

using enum Treatment;
using enum Stake;

constexpr auto annotation_table = std::to_array<KnownAnnotation>({
    {"affinity", translated},
    {"affinity-canary-behavior", tuning},
    {"affinity-mode", tuning},
    {"allowlist-source-range", translated, guard},
    {"app-root", translated},
    {"auth-always-set-cookie", tuning},
    {"auth-cache-duration", tuning},
    {"auth-cache-key", tuning},
    {"auth-keepalive", tuning},
    {"auth-keepalive-requests", tuning},
    {"auth-keepalive-share-vars", tuning},
    {"auth-keepalive-timeout", tuning},
    {"auth-method", translated, detail},
    {"auth-proxy-set-headers", closes, detail, "rouse reads no ConfigMap"},
    {"auth-realm", translated},
    {"auth-request-redirect", differs, none, "X-Auth-Request-Redirect has the request's own URI"},
    {"auth-response-headers", translated, detail},
    {"auth-secret", translated, guard},
    {"auth-secret-type", translated, detail},
    {"auth-signin", translated},
    {"auth-signin-redirect-param", translated},
    {"auth-snippet", translated, detail},
    {"auth-tls-error-page", differs, none, "a client without a valid certificate gets 403"},
    {"auth-tls-match-cn", closes, detail, "rouse does not check a certificate's name"},
    {"auth-tls-pass-certificate-to-upstream", differs, none,
     "the certificate goes in Client-Cert, not ssl-client-cert"},
    {"auth-tls-secret", translated, guard},
    {"auth-tls-verify-client", translated, detail},
    {"auth-tls-verify-depth", translated, detail},
    {"auth-type", translated, guard},
    {"auth-url", translated, guard},
    {"backend-protocol", translated},
    {"canary", translated},
    {"canary-by-cookie", translated},
    {"canary-by-header", translated},
    {"canary-by-header-pattern", translated},
    {"canary-by-header-value", translated},
    {"canary-weight", translated},
    {"canary-weight-total", translated},
    {"client-body-buffer-size", tuning},
    {"configuration-snippet", translated, detail},
    {"connection-proxy-header", tuning},
    {"cors-allow-credentials", translated},
    {"cors-allow-headers", translated},
    {"cors-allow-methods", translated},
    {"cors-allow-origin", translated},
    {"cors-expose-headers", translated},
    {"cors-max-age", translated},
    {"custom-headers", differs, none, "no ConfigMap is read; use rouse/response_headers"},
    {"custom-http-errors", differs, none, "a backend's errors reach the client as they are"},
    {"default-backend", differs, none, "a Service without endpoints gives an error"},
    {"denylist-source-range", translated, guard},
    {"disable-proxy-intercept-errors", tuning},
    {"enable-access-log", tuning},
    {"enable-cors", translated},
    {"enable-global-auth", translated, detail},
    {"enable-modsecurity", closes, detail, "rouse has no ModSecurity"},
    {"enable-opentelemetry", differs, none, "rouse records no spans"},
    {"enable-owasp-core-rules", closes, detail, "rouse has no ModSecurity"},
    {"enable-rewrite-log", tuning},
    {"fastcgi-index", tuning},
    {"fastcgi-params-configmap", tuning},
    {"force-ssl-redirect", translated},
    {"from-to-www-redirect", translated},
    {"http2-push-preload", tuning},
    {"limit-allowlist", translated, detail},
    {"limit-burst-multiplier", translated, detail},
    {"limit-connections", translated, guard},
    {"limit-rate", differs, none, "the speed of responses is not limited"},
    {"limit-rate-after", tuning},
    {"limit-rpm", translated, guard},
    {"limit-rps", translated, guard},
    {"limit-whitelist", translated, detail},
    {"load-balance", tuning},
    {"mirror-host", tuning},
    {"mirror-request-body", tuning},
    {"mirror-target", differs, none, "nothing is mirrored; rouse/mirror takes a Service"},
    {"modsecurity-snippet", closes, detail, "rouse has no ModSecurity"},
    {"modsecurity-transaction-id", tuning},
    {"opentelemetry-operation-name", tuning},
    {"opentelemetry-trust-incoming-span", tuning},
    {"permanent-redirect", translated, detail},
    {"permanent-redirect-code", translated},
    {"preserve-trailing-slash", tuning},
    {"proxy-body-size", translated},
    {"proxy-buffer-size", tuning},
    {"proxy-buffering", tuning},
    {"proxy-buffers-number", tuning},
    {"proxy-busy-buffers-size", tuning},
    {"proxy-connect-timeout", translated},
    {"proxy-cookie-domain", differs, none, "a backend's cookies are not changed"},
    {"proxy-cookie-path", differs, none, "a backend's cookies are not changed"},
    {"proxy-http-version", tuning},
    {"proxy-max-temp-file-size", tuning},
    {"proxy-next-upstream", tuning},
    {"proxy-next-upstream-timeout", tuning},
    {"proxy-next-upstream-tries", tuning},
    {"proxy-read-timeout", translated},
    {"proxy-redirect-from", differs, none, "a backend's redirects are not changed"},
    {"proxy-redirect-to", tuning},
    {"proxy-request-buffering", tuning},
    {"proxy-send-timeout", translated},
    {"proxy-ssl-ciphers", differs, none, "rouse's own TLS settings apply"},
    {"proxy-ssl-name", translated, detail},
    {"proxy-ssl-protocols", differs, none, "rouse's own TLS settings apply"},
    {"proxy-ssl-secret", translated, detail},
    {"proxy-ssl-server-name", tuning},
    {"proxy-ssl-verify", translated, detail},
    {"proxy-ssl-verify-depth", tuning},
    {"relative-redirects", tuning},
    {"rewrite-target", translated, detail},
    {"satisfy", translated},
    {"server-alias", translated},
    {"server-snippet", translated, detail},
    {"service-upstream", tuning},
    {"session-cookie-change-on-failure", tuning},
    {"session-cookie-conditional-samesite-none", tuning},
    {"session-cookie-domain", translated},
    {"session-cookie-expires", translated},
    {"session-cookie-max-age", translated},
    {"session-cookie-name", translated},
    {"session-cookie-path", translated},
    {"session-cookie-samesite", translated},
    {"session-cookie-secure", translated},
    {"ssl-ciphers", differs, none, "rouse's own TLS settings apply"},
    {"ssl-passthrough", translated, detail},
    {"ssl-prefer-server-ciphers", tuning},
    {"ssl-redirect", translated},
    {"stream-snippet", differs, none, "no further port is opened"},
    {"temporal-redirect", translated, detail},
    {"temporal-redirect-code", translated},
    {"upstream-hash-by", differs, none, "backends are chosen by load; see rouse/affinity"},
    {"upstream-hash-by-subset", tuning},
    {"upstream-hash-by-subset-size", tuning},
    {"upstream-vhost", translated},
    {"use-port-in-redirects", tuning},
    {"use-regex", translated, detail},
    {"whitelist-source-range", translated, guard},
    {"x-forwarded-prefix", translated},
});
static_assert(std::ranges::is_sorted(annotation_table, {}, &KnownAnnotation::name));

constexpr auto words_of_guards = std::to_array<std::string_view>(
    {"allow", "auth", "blacklist", "block", "cidr", "client-cert", "deny", "modsec", "mtls",
     "owasp", "snippet", "source-range", "verify", "waf", "whitelist"});

}  // namespace

std::span<const KnownAnnotation> known_annotations() { return annotation_table; }

const KnownAnnotation* find_annotation(std::string_view name) {
  const auto* found = std::ranges::lower_bound(annotation_table, name, {}, &KnownAnnotation::name);
  return found != annotation_table.end() && found->name == name ? found : nullptr;
}

Stake stake_of(std::string_view name) {
  if (const KnownAnnotation* known = find_annotation(name)) {
    return known->stake;
  }
  const std::string lower = to_lower(name);
  const auto is_in_name = [&lower](std::string_view word) {
    return lower.find(word) != std::string::npos;
  };
  const auto is_meant = [&lower](const KnownAnnotation& known) {
    return known.may_restrict() && is_misspelling_of(lower, known.name);
  };
  // What CORS allows is only ever more than a browser would do without it.
  const bool has_word = !is_in_name("cors") && std::ranges::any_of(words_of_guards, is_in_name);
  return has_word || std::ranges::any_of(annotation_table, is_meant) ? guard : none;
}

bool binds_whole_host(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name.starts_with("auth-tls-") || name == "server-snippet";
}

}  // namespace rouse::config::ingress::nginx
