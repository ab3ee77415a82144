#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/formats/formats.h"
#include "config/formats/options.h"
#include "config/model/cluster.h"
#include "config/model/driver.h"

namespace rouse::config::format {
namespace {

constexpr size_t longest_label = 63;
constexpr size_t longest_domain = 253;
constexpr size_t longest_path = 4096;
constexpr size_t longest_header = 4096;
constexpr size_t longest_model = 256;

// They belong to one connection or to a message's framing, and are gone before a route is chosen.
constexpr std::array<std::string_view, 11> unroutable_headers{
    "connection",          "content-length",   "expect",
    "http2-settings",      "keep-alive",       "proxy-authenticate",
    "proxy-authorization", "proxy-connection", "te",
    "transfer-encoding",   "upgrade"};

struct WellKnownKind {
  std::string_view resource;
  std::string_view singular;
  std::string_view short_name;
};

constexpr std::string_view well_known_group = "apps";
constexpr std::array<WellKnownKind, 2> well_known_kinds{
    {{"deployments", "deployment", "deploy"}, {"statefulsets", "statefulset", "sts"}}};

bool is_made_of_alphanumerics_and(std::string_view punctuation, std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return is_alphanumeric(c) || punctuation.find(c) != std::string_view::npos;
  });
}

bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

bool is_control(char c) { return static_cast<uint8_t>(c) < ' ' || c == '\x7f'; }

bool is_domain(std::string_view text, bool (*is_label)(std::string_view)) {
  bool valid = !text.empty() && text.size() <= longest_domain && !text.ends_with('.');
  while (valid && !text.empty()) {
    valid = is_label(take_until(text, '.'));
  }
  return valid;
}

bool is_host_label(std::string_view text) {
  return text.size() <= longest_label && is_made_of_alphanumerics_and("-_", text);
}

bool is_kubernetes_word(std::string_view text) {
  return is_made_of_alphanumerics_and("-", text) && text == to_lower(text) &&
         !text.starts_with('-') && !text.ends_with('-');
}

std::string parse_own_name(std::string_view text, std::string_view kind) {
  if (text.size() > longest_label || !is_made_of_alphanumerics_and("-_.", text) ||
      !is_alphanumeric(text.front())) {
    throw BadValue(text, fmt::format("is not a {} name: up to 63 letters, digits, \"-\", \"_\" and "
                                     "\".\", starting with a letter or digit",
                                     kind));
  }
  return std::string(text);
}

bool has_only_whole_escapes(std::string_view path) {
  for (size_t at = path.find('%'); at != std::string_view::npos; at = path.find('%', at + 1)) {
    if (at + 2 >= path.size() || !parse_number<uint8_t>(path.substr(at + 1, 2), 16)) {
      return false;
    }
  }
  return true;
}

// As nginx and Docker write it, after "unix:" or "unix://". But "unix:80" is a host and a port.
std::optional<std::string_view> unix_path_in(std::string_view text) {
  if (!equal_ignoring_case(take_until(text, ':'), "unix") || parse_number<uint16_t>(text)) {
    return std::nullopt;
  }
  return trim(text.starts_with("///") ? text.substr(2) : text);
}

}  // namespace

HostPort ListenAddress::parse(std::string_view text) {
  const std::string_view trimmed = trim(text);
  if (const auto port = parse_number<uint16_t>(trimmed)) {
    throw BadValue(text, fmt::format("is only a port; write 127.0.0.1:{}", *port));
  }
  if (trimmed.find("://") != std::string_view::npos) {
    throw BadValue(text, "is a URL; write only HOST:PORT");
  }
  if (trimmed.find('@') != std::string_view::npos) {
    throw BadValue("has a user or a password; write only HOST:PORT");
  }
  const auto address = HostPort::parse(trimmed);
  if (!address || text.find('\0') != std::string_view::npos) {
    throw BadValue(text, "is not HOST:PORT, [V6]:PORT or :PORT, with a port up to 65535");
  }
  std::string_view host = address->host;
  if (host.empty() || Ip::parse(host)) {
    return *address;
  }
  // The resolver would take "127.1" or "010.0.0.1" for some address.
  const bool numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  host.remove_suffix(host.ends_with('.') ? 1 : 0);
  if (numeric || !is_domain(host, is_host_label)) {
    throw BadValue(text, "starts with neither an IP address nor a host name");
  }
  return *address;
}

HostPort Endpoint::parse(std::string_view text) const {
  if (const std::optional<std::string_view> written = unix_path_in(trim(text))) {
    if (written->empty() || written->starts_with('@')) {
      throw BadValue(text, "needs the path of a socket's file, as in unix:/run/app.sock");
    }
    std::string path = file.parse(*written).string();
    if (path.size() > UnixPath::longest) {
      throw BadValue(fmt::format("the socket's full path has {} bytes; Linux allows {}",
                                 path.size(), UnixPath::longest));
    }
    return {.path = std::move(path)};
  }
  if (trim(text).starts_with('/')) {
    throw BadValue(text, "is a path; for a Unix socket, write unix: before it");
  }
  HostPort address = ListenAddress::parse(text);
  if (address.host.empty() || address.port == 0) {
    throw BadValue(text, "needs a host and a port other than 0, as in 127.0.0.1:3000");
  }
  return address;
}

int StopSignal::parse(std::string_view text) {
  const std::string word = to_lower(trim(text));
  // The others stop a process, tell of its children, or are raised by its faults.
  for (const int signal :
       {SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGPWR, SIGABRT, SIGKILL}) {
    const std::string name = to_lower(print(signal));
    if (word == name || word == name.substr(3) || word == std::to_string(signal)) {
      return signal;
    }
  }
  throw BadValue(text,
                 "is not one of SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, "
                 "SIGPWR, SIGABRT and SIGKILL");
}

std::string StopSignal::print(int value) { return fmt::format("SIG{}", ::sigabbrev_np(value)); }

std::string UserName::parse(std::string_view text) {
  const std::string_view name = trim(text);
  if (name.empty() || name.starts_with(':') || name.ends_with(':') ||
      std::ranges::count(name, ':') > 1) {
    throw BadValue(text, "is not USER or USER:GROUP");
  }
  return Text::parse(name);
}

Cidr AddressRange::parse(std::string_view text) {
  const auto range = Cidr::parse(Text::parse(trim(text)));
  if (!range) {
    throw BadValue(text, "is not an IP address, or a range such as 10.0.0.0/8");
  }
  return *range;
}

Ip OwnIp::parse(std::string_view text) {
  std::string_view address = trim(text);
  const bool is_variable = address.starts_with("${") && address.ends_with('}');
  if (is_variable) {
    const std::string name = VariableName::parse(address.substr(2, address.size() - 3));
    // Nothing changes rouse's environment, and secure_getenv() would hide it under capabilities.
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (value == nullptr) {
      throw BadValue(fmt::format("the variable {} is not set", name));
    }
    address = trim(value);
  }
  const auto ip = Ip::parse(Text::parse(address));
  if (!ip || ip->is_unspecified()) {
    throw BadValue(text, is_variable ? "does not hold the IP address of one interface"
                                     : "is not the IP address of one interface");
  }
  return *ip;
}

PortRange Ports::parse(std::string_view text) {
  std::string_view rest = text;
  const auto first = parse_number<uint16_t>(trim(take_until(rest, '-')));
  const auto last = parse_number<uint16_t>(trim(rest));
  if (!first || !last || *first == 0 || *first > *last) {
    throw BadValue(text, "is not a range of ports, such as 20000-29999");
  }
  return {.first = *first, .last = *last};
}

std::string Ports::print(PortRange value) { return fmt::format("{}-{}", value.first, value.last); }

std::string RouteHost::parse(std::string_view text) {
  std::string host = Text::parse(Keyword::parse(text));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (host.empty() || (bracketed && Ip::parse(host.substr(1, host.size() - 2)))) {
    return host;
  }
  if (host.find_first_of(":/") != std::string::npos) {
    throw BadValue(text, "must be a host alone, without scheme, port or path");
  }
  if (host == "*") {
    throw BadValue(text, "is not a host; leave the setting out to match every host");
  }
  if (host.ends_with('.')) {
    host.pop_back();
  }
  if (!is_domain(std::string_view(host).substr(host.starts_with("*.") ? 2 : 0), is_host_label)) {
    throw BadValue(text, "is not an ASCII host name such as a.test or *.a.test");
  }
  return host;
}

std::string HeaderName::parse(std::string_view text) {
  const std::string_view name = trim(text);
  if (name.size() > longest_header || !is_made_of_alphanumerics_and("!#$%&'*+-.^_`|~", name)) {
    // What follows a colon may be its value.
    const size_t end = std::min(name.find(':', 1), name.size());
    throw BadValue(name.substr(0, end + 1), "is not the name of a header");
  }
  return std::string(name);
}

std::string ResponseHeader::parse(std::string_view text) {
  std::string name = HeaderName::parse(text);
  if (std::ranges::count(unroutable_headers, to_lower(name)) > 0) {
    throw BadValue(text, "belongs to the connection or the framing, which only rouse may write");
  }
  // The header options take other punctuation for "-".
  std::string plain = to_lower(name);
  std::ranges::replace_if(plain, [](char c) { return !is_alphanumeric(c); }, '-');
  if (plain == "rouse-reason" || plain == "rouse-auth-call") {
    throw BadValue(text, "is rouse's own, and forward auth relies on it");
  }
  return name;
}

std::string RequestHeader::parse(std::string_view text) {
  if (Keyword::parse(text) == "host") {
    throw BadValue(text, "can be changed only by rewrite.host");
  }
  return ResponseHeader::parse(text);
}

std::string CopiedHeader::parse(std::string_view text) {
  return to_lower(RequestHeader::parse(text));
}

std::string RouteHeader::parse(std::string_view text) {
  std::string name = to_lower(HeaderName::parse(text));
  if (name == "host") {
    throw BadValue(text, "is matched by the route's own \"host\"");
  }
  if (std::ranges::count(unroutable_headers, name) > 0) {
    throw BadValue(text, "belongs to the connection, so no route can match it");
  }
  return name;
}

// Its errors do not quote it, as it may be a secret.
std::string HeaderValue::parse(std::string_view text) {
  const std::string_view value = trim(text);
  if (std::ranges::any_of(value, [](char c) { return is_control(c) && c != '\t'; })) {
    throw BadValue("must not hold a line break or another control character");
  }
  if (value.size() > longest_header) {
    throw BadValue(fmt::format("is over {} bytes long", longest_header));
  }
  return std::string(value);
}

std::string ServerName::parse(std::string_view text) {
  std::string name = Text::parse(Keyword::parse(text));
  const bool bracketed = name.starts_with('[') && name.ends_with(']');
  if (const auto ip = Ip::parse(bracketed ? name.substr(1, name.size() - 2) : name)) {
    return ip->text();
  }
  if (name.ends_with('.')) {
    name.pop_back();
  }
  if (!is_domain(name, is_host_label)) {
    throw BadValue(text, "is not an ASCII host name such as a.test, or an IP address");
  }
  return name;
}

std::string RequestTarget::parse(std::string_view text) {
  const std::string_view written = trim(text);
  if (!written.starts_with('/')) {
    throw BadValue(text, "must start with \"/\"");
  }
  // Spaces and letters beyond ASCII are escaped, as a browser sends them.
  std::string target;
  for (const char c : written) {
    const auto byte = static_cast<uint8_t>(c);
    if (is_control(c) || c == '#') {
      throw BadValue(text, "must not hold \"#\", a line break or another control character");
    }
    target += is_visible_ascii(c) ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  if (target.size() > longest_path) {
    throw BadValue(text, fmt::format("is over {} bytes long", longest_path));
  }
  if (!has_only_whole_escapes(target)) {
    throw BadValue(text, "has a \"%\" that starts no escape; write it as %25");
  }
  return target;
}

std::string RoutePath::parse(std::string_view text) {
  const std::string target = RequestTarget::parse(text);
  if (target.find('?') != std::string::npos) {
    throw BadValue(text, "has a query, but only the path is matched");
  }
  if (target.find('*') != std::string::npos) {
    throw BadValue(text,
                   "has a \"*\", but a path is no pattern: it matches all that lies below it");
  }
  std::string storage;
  const auto path = normalize_path(target, storage);
  if (!path) {
    throw BadValue(text, R"(has a "." or ".." segment, which no request may have)");
  }
  return std::string(*path);
}

std::string ServiceName::parse(std::string_view text) { return parse_own_name(text, "service"); }

std::string PoolName::parse(std::string_view text) { return parse_own_name(text, "pool"); }

std::string NeedName::parse(std::string_view text) {
  if (text.size() > longest_domain || !is_made_of_alphanumerics_and("-_./:", text)) {
    throw BadValue(text, "is not the name of a service");
  }
  return std::string(text);
}

std::string ResourceName::parse(std::string_view text) {
  if (text.size() > longest_domain || !is_made_of_alphanumerics_and("-_./", text)) {
    throw BadValue(text, "is not the name of a resource, such as memory or nvidia.com/gpu");
  }
  return Keyword::parse(text);
}

std::string Device::parse(std::string_view text) {
  const std::string name = Keyword::parse(text);
  if (const auto index = parse_number<uint16_t>(name)) {
    return std::to_string(*index);
  }
  std::string_view id = name;
  const std::string_view kind = take_until(id, '-');
  if ((kind != "gpu" && kind != "mig") || id.empty() || id.size() > longest_label ||
      id.find_first_not_of("0123456789abcdef-") != std::string_view::npos) {
    throw BadValue(text,
                   "is not a card's index, such as 0, or its UUID as `nvidia-smi -L` prints it");
  }
  return fmt::format("{}-{}", kind == "gpu" ? "GPU" : "MIG", id);
}

std::string ModelName::parse(std::string_view text) {
  const std::string_view name = trim(text);
  if (name.empty() || name.size() > longest_model || std::ranges::any_of(name, is_control)) {
    throw BadValue(text,
                   fmt::format("is not a model's name: 1 to {} bytes, without control characters",
                               longest_model));
  }
  return std::string(name);
}

std::string MediaType::parse(std::string_view text) {
  std::string value = HeaderValue::parse(text);
  std::string_view parameters = value;
  std::string_view subtype = trim(take_until(parameters, ';'));
  const std::string_view type = take_until(subtype, '/');
  constexpr std::string_view punctuation = "!#$&-^_.+";  // RFC 6838, 4.2.
  if (!is_made_of_alphanumerics_and(punctuation, type) ||
      !is_made_of_alphanumerics_and(punctuation, subtype)) {
    throw BadValue(text, "is not a media type, such as application/json");
  }
  return value;
}

std::string UserAgent::parse(std::string_view text) {
  return to_lower(HeaderValue::parse(NonBlank::parse(text)));
}

std::string Method::parse(std::string_view text) {
  std::string method(trim(text));
  if (method != "*" && !is_made_of_alphanumerics_and("-_", method)) {
    throw BadValue(text, "is not a method such as GET");
  }
  std::ranges::transform(method, method.begin(), to_upper);
  return method;
}

std::vector<std::string> Methods::parse(std::string_view text) {
  constexpr size_t most = 32;
  std::vector<std::string> methods;
  for (std::string_view rest = text; !rest.empty() || methods.empty();) {
    std::string& method = methods.emplace_back(trim(take_until(rest, ',')));
    if (methods.size() > most || !is_made_of_alphanumerics_and("-_", method)) {
      throw BadValue(text, "is not a method such as GET, or a short list of them");
    }
    std::ranges::transform(method, method.begin(), to_upper);
  }
  return methods;
}

std::string Methods::print(const std::vector<std::string>& value) {
  return fmt::to_string(fmt::join(value, ","));
}

std::string VariableName::parse(std::string_view text) {
  if (text.empty() || text.find('=') != std::string_view::npos ||
      !std::ranges::all_of(text, is_visible_ascii)) {
    // What follows may be its value.
    const size_t end = std::min(text.find_first_of("= "), text.size());
    throw BadValue(text.substr(0, end + 1),
                   "is not a variable's name: ASCII without spaces or \"=\"");
  }
  return std::string(text);
}

bool KubernetesLabel::matches(std::string_view text) {
  return text.size() <= longest_label && is_kubernetes_word(text);
}

std::string KubernetesLabel::parse(std::string_view text) {
  if (!matches(trim(text))) {
    throw BadValue(text,
                   "is not a Kubernetes name: up to 63 lower-case letters, digits and inner \"-\"");
  }
  return std::string(trim(text));
}

bool NamespacePattern::covers(std::string_view pattern, std::string_view name) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

std::string NamespacePattern::parse(std::string_view text) {
  std::string pattern(trim(text));
  std::string example = pattern;
  if (example.ends_with('*')) {
    example.back() = 'a';
  }
  if (!KubernetesLabel::matches(example)) {
    throw BadValue(text, R"(is not the name of a namespace, or its start and then "*")");
  }
  return pattern;
}

std::string KubernetesName::parse(std::string_view text) {
  if (!is_domain(trim(text), is_kubernetes_word)) {
    throw BadValue(
        text,
        R"(is not a Kubernetes name: up to 253 lower-case letters, digits, inner "-" and ".")");
  }
  return std::string(trim(text));
}

std::string ControllerName::parse(std::string_view text) {
  constexpr size_t longest_name = 253;
  const std::string_view name = trim(text);
  std::string_view path = name;
  if (!is_domain(take_until(path, '/'), is_kubernetes_word) || name.size() > longest_name ||
      !is_made_of_alphanumerics_and("/-._~%!$&'()*+,;=:", path)) {
    throw BadValue(text, "is not a domain and a path, such as rouse/gateway-controller");
  }
  return std::string(name);
}

ObjectName NamespacedName::parse(std::string_view text) {
  if (std::ranges::count(text, '/') != 1) {
    throw BadValue(text, "is not NAMESPACE/NAME");
  }
  return {.namespace_name = KubernetesLabel::parse(take_until(text, '/')),
          .name = KubernetesLabel::parse(text)};
}

std::string MetricName::parse(std::string_view text) {
  const std::string_view name = trim(text);
  if (name.size() > longest_header || !is_made_of_alphanumerics_and("_:", name) ||
      is_digit(name.front())) {
    throw BadValue(text, "is not the name of a metric, without labels, such as jobs_running");
  }
  return std::string(name);
}

std::string KubernetesPort::parse(std::string_view text) {
  return std::ranges::all_of(trim(text), is_digit) ? std::to_string(port_number.parse(text))
                                                   : KubernetesLabel::parse(text);
}

Workload WorkloadName::parse(std::string_view text) {
  std::string_view name = trim(text);
  const std::string kind = to_lower(take_until(name, '/'));
  std::string_view group = kind;
  std::string_view resource = take_until(group, '.');
  for (const WellKnownKind& known : well_known_kinds) {
    if ((group.empty() || group == well_known_group) &&
        (resource == known.resource || resource == known.singular ||
         resource == known.short_name)) {
      resource = known.resource;
      group = well_known_group;
    }
  }
  if (name.empty() || !KubernetesLabel::matches(resource) ||
      !is_domain(group, is_kubernetes_word)) {
    throw BadValue(text, "is not deployment/NAME, statefulset/NAME or RESOURCE.GROUP/NAME");
  }
  return {.resource = std::string(resource),
          .group = std::string(group),
          .name = KubernetesName::parse(name)};
}

std::string WorkloadName::print(const Workload& value) {
  const auto* known = std::ranges::find(well_known_kinds, value.resource, &WellKnownKind::resource);
  return known != well_known_kinds.end() && value.group == well_known_group
             ? fmt::format("{}/{}", known->singular, value.name)
             : fmt::format("{}.{}/{}", value.resource, value.group, value.name);
}

}  // namespace rouse::config::format
