#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "config/formats/acme.h"
#include "config/formats/formats.h"
#include "config/formats/options.h"
#include "config/model/config.h"
#include "config/model/route_options.h"
#include "config/schema/marks.h"

// Every setting, once: its key, its place in the model, its form and its marks. reader.cpp,
// print.cpp, marks.cpp and keys.h walk these functions, each with a visitor that has:
//
//   setting(key, field, form, marks)   may be left out
//   required(key, field, form, marks)  may not
//   one_of(keys, variant)              exactly one of several sections
//   file()                             the format of a path
//
// A form is a format from formats.h or one of the shapes below. Rules that span several settings
// are in rules/.
namespace rouse::config {

// A map of settings, for which there is a describe().
struct Section {};

// For an optional section that turns something on by being there. A null could mean either, and is
// refused; `false` leaves it off.
struct SectionOrOff {};

// For a section that applies unless `false` stands in its place, which sets its field `off`.
struct SectionOrFalse : Section {};

// For a route option. `false` in its place sets `off`, so that it is not inherited either.
template <typename Form>
struct OrFalse {
  Form form;
  bool* off;
  bool guards = false;  // A null is then refused, or commenting out its lines would open a route.
};

template <typename Form>
OrFalse(Form, bool*) -> OrFalse<Form>;
template <typename Form>
OrFalse(Form, bool*, bool) -> OrFalse<Form>;

template <typename Form>
struct ListOf {
  Form item;
  size_t least = 0;
  size_t most = 0;
  bool or_words = false;  // It may also be one value, with commas or spaces between its items.
  bool or_one = false;    // It may also be one item alone.
  std::string_view separators = ", \t\r\n";  // For `or_words`.
};

// A map whose keys are the user's. Its field is a std::map, or a vector of things with a `name`.
template <typename Key, typename Form>
struct MapOf {
  Key key;
  Form value;
  size_t most = 0;
  bool null_drops = false;  // Otherwise an entry without a value is an error.
};

// For an optional field that is unset by a word.
template <typename Format>
struct AutoOr {
  static constexpr std::string_view word = "auto";

  Format format;
};

// A list, or its items as one value with commas between them.
template <typename Format>
struct Joined {
  Format format;
};

// A string for the shell, or a list of arguments.
struct CommandForm {
  static constexpr ListOf<format::Text> arguments{.least = 1, .most = 10'000};
};

namespace mark {
inline constexpr Marks tenant{.tenant = true};
inline constexpr Marks tenant_harmless{.tenant = true, .harmless = true};
inline constexpr Marks harmless{.harmless = true};
inline constexpr Marks replaces_backends{.replaces_backends = true};
inline constexpr Marks restart{.restart = true};
inline constexpr Marks connects{.connects = true};
inline constexpr Marks tenant_sparse{.tenant = true, .sparse = true};
inline constexpr Marks secret{.tenant = true, .tenant_only = true, .sparse = true};
inline constexpr Marks text{.tenant = true, .spelling = Spelling::text};
inline constexpr Marks words{.tenant = true, .spelling = Spelling::list_or_text};
inline constexpr Marks headers{.tenant = true, .spelling = Spelling::text_entries};
constexpr Marks option(Spelling spelling = Spelling::yaml) {
  return {
      .tenant = true, .harmless = true, .route_option = true, .sparse = true, .spelling = spelling};
}
constexpr Marks matcher(Spelling spelling) {
  return {.tenant = true, .sparse = true, .spelling = spelling};
}
}  // namespace mark

inline constexpr size_t max_services = 10'000;
inline constexpr size_t max_routes = 100'000;
// In the order of Driver's alternatives.
inline constexpr std::array<std::string_view, 4> driver_keys{"static", "process", "commands",
                                                             "kubernetes"};
inline constexpr std::array<std::string_view, 4> auth_keys{"basic", "keys", "forward",
                                                           "client_certificate"};
inline constexpr MapOf<format::VariableName, format::Text> environment_form{.most = 10'000,
                                                                            .null_drops = true};
inline constexpr MapOf<format::ResourceName, format::Amount> resources_form{.most = 32,
                                                                            .null_drops = true};
inline constexpr size_t max_listed_headers = 64;
inline constexpr ListOf<format::AddressRange> addresses_form{.most = 10'000, .or_words = true};

template <typename Name>
inline constexpr ListOf<Name> names_form{.most = max_listed_headers, .or_words = true};

// The names that HeaderChanges takes differ between a request and a response.
template <typename Name>
struct HeaderChangesOf : HeaderChanges {};

void describe(auto& v, Certificate& certificate) {
  v.required("cert", certificate.cert, v.file());
  v.required("key", certificate.key, v.file());
}

void describe(auto& v, Acme& acme) {
  v.setting("email", acme.email, format::Email{});
  v.setting("directory", acme.directory, format::AcmeDirectory{});
  v.setting("ca", acme.ca, v.file());
}

void describe(auto& v, ListenerTls& tls) {
  v.setting("certificates", tls.certificates, ListOf<Section>{.most = 10'000});
  v.setting("acme", tls.acme, SectionOrOff{});
}

void describe(auto& v, Listener& listener) {
  v.required("address", listener.address, format::ListenAddress{});
  v.setting("health_path", listener.health_path, format::RoutePath{});
  v.setting("proxy_protocol", listener.proxy_protocol, format::Boolean{});
  v.setting("tls", listener.tls, SectionOrOff{});
  v.setting("tcp", listener.tcp, format::ServiceName{});
}

void describe(auto& v, Admin& admin) {
  v.setting("address", admin.address, format::ListenAddress{}, mark::restart);
  v.setting("token_file", admin.token_file, v.file());
}

void describe(auto& v, Logging& log) {
  static constexpr std::array<std::string_view, 4> levels{"debug", "info", "warn", "error"};
  static constexpr std::array<std::string_view, 2> formats{"text", "json"};
  v.setting("level", log.level, format::Choice<LogLevel>{levels});
  v.setting("format", log.format, format::Choice<LogFormat>{formats});
  auto access = std::tie(log.access, log.access_file);
  v.setting("access", access, format::AccessLog{v.file()});
}

void describe(auto& v, Limits& limits) {
  v.setting("connections", limits.connections, AutoOr<format::Count<size_t>>{{1, 100'000'000}});
  v.setting("header_bytes", limits.header_bytes, format::Bytes{1 << 10, 16 << 20});
  v.setting("held_bytes", limits.held_bytes, format::Bytes{1 << 10, size_t{1} << 40});
  v.setting("buffer_bytes", limits.buffer_bytes, AutoOr<format::Bytes>{{4 << 20, size_t{1} << 42}});
}

void describe(auto& v, Timeouts& timeouts) {
  v.setting("request_head", timeouts.request_head, format::Timeout{});
  v.setting("client_idle", timeouts.client_idle, format::Timeout{});
  v.setting("drain", timeouts.drain, format::Time{});
  v.setting("linger", timeouts.linger, format::Time{});
}

void describe(auto& v, ServiceReference& reference) {
  v.required("service", reference.service, format::NamespacedName{});
}

void describe(auto& v, Publish& publish) {
  v.setting("service", publish.service, format::NamespacedName{});
  v.setting("address", publish.address, format::ServerName{});
}

void describe(auto& v, Cluster& cluster) {
  static constexpr std::array<std::string_view, 3> service_types{"LoadBalancer", "NodePort",
                                                                 "ClusterIP"};
  v.setting("kubeconfig", cluster.kubeconfig, v.file(), mark::connects);
  v.setting("context", cluster.context, format::NonBlank{}, mark::connects);
  v.setting("ingress_class", cluster.ingress_class, format::KubernetesName{}, mark::restart);
  v.setting("namespaces", cluster.namespaces, ListOf<format::KubernetesLabel>{.most = 1000},
            mark::restart);
  v.setting("shared_hosts", cluster.shared_hosts, ListOf<format::RouteHost>{.most = 10'000});
  v.setting("nginx_defaults", cluster.nginx_defaults, format::Boolean{});
  v.setting("publish", cluster.publish, Section{});
  v.setting("peers", cluster.peers, Section{}, mark::restart);
  v.setting("slice_owner", cluster.slice_owner, format::NonBlank{}, mark::restart);
  v.setting("gpu_metrics", cluster.gpu_metrics, Section{}, mark::restart);
  v.setting("advertise", cluster.advertise, format::OwnIp{}, mark::restart);
  v.setting("ports", cluster.ports, format::Ports{}, mark::restart);
  v.setting("environments", cluster.environments, format::Boolean{});
  v.setting("gateway_controller", cluster.gateway_controller, format::ControllerName{},
            mark::restart);
  v.setting("gateway_service_type", cluster.gateway_service_type,
            format::Choice<Cluster::ServiceType>{service_types});
}

void describe(auto& v, BasicAuth& basic) {
  v.setting("file", basic.users.file, v.file());
  v.setting("secret", basic.users.secret, format::SecretName{}, mark::secret);
  v.setting("realm", basic.realm, format::Realm{}, mark::text);
}

void describe(auto& v, KeyAuth& auth) {
  v.setting("file", auth.keys.file, v.file());
  v.setting("secret", auth.keys.secret, format::SecretName{}, mark::secret);
}

void describe(auto& v, ForwardAuth& forward) {
  v.required("url", forward.url, format::AuthUrl{}, mark::text);
  v.setting("headers", forward.headers, names_form<format::CopiedHeader>, mark::words);
  v.setting("signin", forward.signin, format::Location{}, mark::text);
  v.setting("timeout", forward.timeout, format::TimeWithin{.least = 1ms, .most = 5min},
            mark::tenant);
  v.setting("verify", forward.verify, format::Boolean{}, mark::tenant);
}

void describe(auto& v, ClientCertificateAuth& auth) {
  v.setting("ca", auth.ca.file, v.file());
  v.setting("ca_secret", auth.ca.secret, format::SecretName{}, mark::secret);
}

void describe(auto& v, Auth& auth) {
  v.setting("basic", auth.basic, Section{}, mark::tenant_sparse);
  v.setting("keys", auth.keys, Section{}, mark::tenant_sparse);
  v.setting("forward", auth.forward, Section{}, mark::tenant_sparse);
  v.setting("client_certificate", auth.client_certificate, Section{}, mark::tenant_sparse);
}

void describe(auto& v, Rate& rate) {
  static constexpr format::Count<uint32_t> count{.least = 1, .most = 1'000'000};
  v.required("requests", rate.requests, count, mark::tenant);
  v.setting("per", rate.per, format::TimeWithin{.least = 1ms, .most = 24h}, mark::tenant);
  v.setting("burst", rate.burst, count, mark::tenant);
}

void describe(auto& v, Redirect& redirect) {
  v.required("to", redirect.to, format::Location{}, mark::text);
  v.setting("status", redirect.status, format::RedirectStatus{}, mark::tenant);
}

void describe(auto& v, Cors& cors) {
  v.required("origins", cors.origins,
             ListOf<format::Origin>{.least = 1, .most = 256, .or_words = true}, mark::words);
  v.setting("methods", cors.methods, names_form<format::Method>, mark::words);
  v.setting("headers", cors.headers, names_form<format::HeaderName>, mark::words);
  v.setting("expose", cors.expose, names_form<format::HeaderName>, mark::words);
  v.setting("credentials", cors.credentials, format::Boolean{}, mark::tenant);
  v.setting("max_age", cors.max_age, format::Lifetime{}, mark::tenant);
}

void describe(auto& v, Rewrite& rewrite) {
  v.setting("path", rewrite.path, format::RewrittenPath{}, mark::text);
  v.setting("host", rewrite.host, format::RewrittenHost{}, mark::text);
  v.setting("model", rewrite.model, format::ModelName{},
            Marks{.tenant = true, .sparse = true, .spelling = Spelling::text});
}

template <typename Name>
void describe(auto& v, HeaderChangesOf<Name>& changes) {
  static constexpr MapOf<Name, format::LiteralValue> values{.most = max_listed_headers};
  v.setting("set", changes.set, values, mark::headers);
  v.setting("add", changes.add, values, mark::headers);
  v.setting("remove", changes.remove, names_form<Name>, mark::words);
}

void describe(auto& v, Mirror& mirror) {
  v.required("service", mirror.service, format::NeedName{}, mark::tenant);
  v.setting("percent", mirror.percent, format::Share{}, mark::tenant);
}

template <typename Name>
void describe_headers(auto& v, std::string_view key, std::optional<HeaderChanges>& changes,
                      bool& off) {
  auto typed = changes ? std::optional(HeaderChangesOf<Name>{*changes}) : std::nullopt;
  v.setting(key, typed, OrFalse{Section{}, &off}, mark::option());
  changes = typed;
}

// Its weights are all of it that can be written.
void describe_split(auto& v, std::optional<Split>& split, bool& off) {
  static constexpr MapOf<format::NeedName, format::Count<uint32_t>> form{
      .value = {.least = 0, .most = 1'000'000}, .most = 64};
  auto weights = split ? std::optional(split->weights) : std::nullopt;
  v.setting("split", weights, OrFalse{form, &off}, mark::option());
  split = weights ? std::optional(Split{.weights = *weights}) : std::nullopt;
}

// They stand among the keys of a route, and of a service.
void describe(auto& v, RouteOptions& options) {
  RouteOptions::TurnedOff& off = options.off;
  constexpr Marks option = mark::option();
  constexpr Marks list = mark::option(Spelling::list_or_text);
  v.setting("allow", options.allow, OrFalse{addresses_form, &off.allow, /*guards=*/true}, list);
  v.setting("deny", options.deny, OrFalse{addresses_form, &off.deny}, list);
  v.setting("rate", options.rate, OrFalse{Section{}, &off.rate}, option);
  v.setting("redirect_https", options.redirect_https, format::Boolean{}, option);
  v.setting("redirect", options.redirect, OrFalse{Section{}, &off.redirect}, option);
  v.setting("cors", options.cors, OrFalse{Section{}, &off.cors}, option);
  v.setting("auth", options.auth, OrFalse{Section{}, &off.auth, /*guards=*/true}, option);
  v.setting("max_body", options.max_body, OrFalse{format::Bytes{0, size_t{1} << 50}, &off.max_body},
            option);
  v.setting("strip_prefix", options.strip_prefix, format::Boolean{}, option);
  v.setting("rewrite", options.rewrite, OrFalse{Section{}, &off.rewrite}, option);
  describe_headers<format::RequestHeader>(v, "request_headers", options.request_headers,
                                          off.request_headers);
  describe_headers<format::ResponseHeader>(v, "response_headers", options.response_headers,
                                           off.response_headers);
  v.setting("compress", options.compress, format::Boolean{}, option);
  describe_split(v, options.split, off.split);
  v.setting("mirror", options.mirror, OrFalse{Section{}, &off.mirror}, option);
  v.setting("affinity", options.affinity, OrFalse{format::AffinityKind{}, &off.affinity}, option);
}

// By way of a copy, so that a route without options allocates none.
void describe(auto& v, SharedValue<RouteOptions>& shared) {
  RouteOptions options = *shared;
  describe(v, options);
  if (options != *shared) {
    shared = SharedValue(std::move(options));
  }
}

void describe(auto& v, Route& route) {
  static constexpr std::array<std::string_view, 2> tls_modes{"terminate", "passthrough"};
  v.setting("host", route.host, format::RouteHost{});
  v.setting("path", route.path, format::RoutePath{});
  v.setting("exact", route.exact, format::Boolean{});
  v.setting("regex", route.regex, format::Regex{}, mark::matcher(Spelling::text));
  v.setting("methods", route.methods, Joined<format::Methods>{},
            mark::matcher(Spelling::list_or_text));
  v.setting("headers", route.headers, MapOf<format::RouteHeader, format::HeaderValue>{.most = 32});
  v.setting("query", route.query, MapOf<format::NonBlank, format::HeaderValue>{.most = 32},
            mark::matcher(Spelling::text_entries));
  v.setting("model", route.models,
            ListOf<format::ModelName>{.least = 1, .most = 64, .or_words = true, .separators = ","},
            mark::matcher(Spelling::list_or_text));
  v.setting("tls", route.passthrough, format::Choice<bool>{tls_modes}, mark::tenant);
  describe(v, route.options);
}

void describe(auto& v, BackendTls& tls) {
  v.setting("ca", tls.ca, v.file());
  v.setting("ca_secret", tls.ca_secret.secret, format::SecretName{}, mark::secret);
  v.setting("verify", tls.verify, format::Boolean{}, mark::tenant);
  v.setting("server_name", tls.server_name, format::ServerName{}, mark::tenant);
}

void describe(auto& v, Static& driver) {
  v.required("endpoints", driver.endpoints,
             ListOf<format::Endpoint>{.item = {v.file()}, .least = 1, .most = 10'000});
}

// Where, as whom and with which variables a driver runs its commands.
void describe_environment(auto& v, auto& driver) {
  v.setting("env", driver.env, environment_form, mark::replaces_backends);
  v.setting("env_file", driver.env_files.paths,
            ListOf<format::FilePath>{.item = v.file(), .most = 16, .or_one = true},
            Marks{.sparse = true});
  v.setting("directory", driver.directory, v.file(), mark::replaces_backends);
  v.setting("user", driver.user.name, format::UserName{}, Marks{.sparse = true});
}

void describe(auto& v, Process& driver) {
  v.required("command", driver.command, CommandForm{}, mark::replaces_backends);
  describe_environment(v, driver);
  v.setting("port", driver.port, format::port_number, mark::replaces_backends);
  v.setting("stop_signal", driver.stop_signal, format::StopSignal{});
  v.setting("stop_timeout", driver.stop_timeout, format::Time{});
}

void describe(auto& v, Commands& driver) {
  v.required("start", driver.start, CommandForm{}, mark::replaces_backends);
  v.required("stop", driver.stop, CommandForm{});
  v.setting("status", driver.status, CommandForm{});
  v.required("endpoint", driver.endpoint, format::Endpoint{v.file()}, mark::replaces_backends);
  describe_environment(v, driver);
  v.setting("timeout", driver.timeout, format::Timeout{});
}

void describe(auto& v, Kubernetes& driver) {
  v.setting("namespace", driver.namespace_name, format::KubernetesLabel{});
  v.setting("service", driver.service, format::KubernetesLabel{}, {.sparse = true});
  v.setting("port", driver.port, format::KubernetesPort{});
  v.setting("workload", driver.workload, format::WorkloadName{}, mark::tenant);
}

void describe(auto& v, Scale& scale) {
  static constexpr std::array<std::string_view, 3> signals{"burst", "peak", "average"};
  v.setting("min", scale.min, format::backend_count, mark::tenant);
  v.setting("max", scale.max, format::WakeSize::count, mark::tenant);
  auto wake_to = std::tie(scale.wake_to, scale.wake_to_autoscaler_min);
  v.setting("wake_to", wake_to, format::WakeSize{}, mark::tenant);
  v.setting("limit", scale.limit, format::Count<unsigned>{1, 1'000'000}, mark::tenant);
  v.setting("target", scale.target, format::Number{0.01, 1e6}, mark::tenant);
  v.setting("signal", scale.signal, format::Choice<Signal>{signals}, mark::tenant);
  v.setting("window", scale.window, format::TimeWithin{.least = 1s, .most = 1h}, mark::tenant);
  v.setting("retention", scale.retention, format::Time{}, mark::tenant);
  v.setting("last_retention", scale.last_retention, format::Time{}, mark::tenant);
  v.setting("preempt_after", scale.preempt_after, format::Time{}, mark::tenant);
}

// A blank step is a Post, so only the printer ever misses that key. The rules ask for exactly one.
void describe(auto& v, Doze::Step& step) {
  std::optional<std::string> post;
  std::optional<Command> command;
  if (const auto* call = std::get_if<Doze::Post>(&step)) {
    post = call->target;
  } else {
    command = std::get<Command>(step);
  }
  if (post) {
    v.setting("post", *post, format::RequestTarget{},
              Marks{.tenant = true, .spelling = Spelling::text});
  }
  v.setting("command", command, CommandForm{}, Marks{.sparse = true});
  step = command ? Doze::Step(*command) : Doze::Step(Doze::Post{post.value_or("")});
}

void describe(auto& v, Doze& doze) {
  static constexpr ListOf<Section> steps{.most = 16, .or_one = true};
  v.setting("after", doze.after, format::Time{}, mark::tenant);
  v.setting("pause", doze.pause, steps, mark::tenant);
  v.setting("resume", doze.resume, steps, mark::tenant);
  v.setting("resources", doze.resources, resources_form);
}

void describe(auto& v, BusyMetric& metric) {
  v.setting("path", metric.path, format::RequestTarget{}, mark::tenant);
  v.required("name", metric.name, format::MetricName{}, mark::tenant);
  v.setting("above", metric.above, format::Number{-1e18, 1e18}, mark::tenant);
}

void describe(auto& v, Busy& busy) {
  v.setting("cpu", busy.cpu, format::Cores{}, mark::tenant);
  v.setting("memory", busy.memory, format::Bytes{1 << 10, size_t{1} << 50}, mark::tenant);
  v.setting("gpu", busy.gpu, format::Percent{}, mark::tenant);
  v.setting("path", busy.path, format::RequestTarget{}, mark::tenant);
  v.setting("metric", busy.metric, Section{}, mark::tenant);
  v.setting("interval", busy.interval, format::TimeWithin{.least = 50ms, .most = 1h}, mark::tenant);
}

void describe(auto& v, Hold& hold) {
  v.setting("timeout", hold.timeout, format::Timeout{}, mark::tenant);
  v.setting("requests", hold.requests, format::Count<size_t>{1, 100'000'000}, mark::tenant);
  v.setting("page", hold.page, format::WaitingPage{v.file()}, mark::tenant);
}

void describe(auto& v, Ready& ready) {
  v.setting("path", ready.path, format::RequestTarget{}, mark::tenant_harmless);
  v.setting("headers", ready.headers,
            MapOf<format::ProbeHeader, format::HeaderValue>{.most = max_listed_headers},
            Marks{.tenant = true, .harmless = true, .spelling = Spelling::text_entries});
  v.setting("tcp", ready.tcp, format::Boolean{}, mark::tenant_harmless);
  v.setting("command", ready.command, CommandForm{}, mark::harmless);
  v.setting("timeout", ready.timeout, format::Timeout{}, mark::tenant);
  v.setting("direct", ready.direct, format::Boolean{}, mark::tenant_harmless);
}

void describe(auto& v, ServiceTimeouts& timeouts) {
  v.setting("connect", timeouts.connect, format::Timeout{}, mark::tenant);
  v.setting("first_byte", timeouts.first_byte, format::Timeout{}, mark::tenant);
  v.setting("stream_idle", timeouts.stream_idle, format::Timeout{}, mark::tenant);
  v.setting("backend_keepalive", timeouts.backend_keepalive, format::Time{}, mark::tenant);
}

void describe(auto& v, Quiet& rule) {
  v.setting("path", rule.path, format::RoutePath{}, mark::tenant);
  v.setting("exact", rule.exact, format::Boolean{}, mark::tenant);
  v.setting("user_agent", rule.user_agent, format::UserAgent{}, mark::tenant);
  v.setting("method", rule.methods, Joined<format::Methods>{}, mark::tenant);
  v.setting("websocket", rule.websocket, format::WebSocketMode{}, mark::tenant);
  v.setting("status", rule.status, format::Count<uint16_t>{200, 599}, mark::tenant);
  v.setting("body", rule.body, format::Body{}, mark::tenant);
  v.setting("content_type", rule.content_type, format::MediaType{}, mark::tenant_sparse);
}

void describe(auto& v, AwakeHours& hours) {
  v.setting("days", hours.days, Joined<format::Days>{}, mark::tenant);
  v.setting("from", hours.from, format::TimeOfDay{}, mark::tenant);
  v.setting("to", hours.to, format::TimeOfDay{}, mark::tenant);
  v.setting("zone", hours.zone, format::ZoneName{}, mark::tenant);
}

void describe(auto& v, Pool& pool) {
  v.required("capacity", pool.capacity, resources_form);
  v.setting("devices", pool.devices, ListOf<format::Device>{.most = 256, .or_words = true},
            Marks{.sparse = true});
  v.setting("namespaces", pool.namespaces, ListOf<format::NamespacePattern>{.most = 1000});
}

void describe(auto& v, Service& service) {
  static constexpr std::array<std::string_view, 2> protocols{"http1", "http2"};
  v.setting("routes", service.routes, ListOf<Section>{.most = max_routes});
  v.setting("protocol", service.protocol, format::Choice<Protocol>{protocols},
            mark::tenant_harmless);
  v.setting("tls", service.tls, SectionOrOff{}, mark::harmless);
  describe(v, service.route_options);
  v.one_of(driver_keys, service.driver);
  v.setting("scale", service.scale, Section{}, mark::tenant);
  v.setting("doze", service.doze, SectionOrOff{}, mark::tenant_sparse);
  v.setting("hold", service.hold, Section{}, mark::tenant_harmless);
  v.setting("ready", service.ready, Section{}, mark::tenant);
  v.setting("timeouts", service.timeouts, Section{}, mark::tenant_harmless);
  v.setting("busy", service.busy, SectionOrFalse{}, mark::tenant);
  v.setting("quiet", service.quiet, ListOf<Section>{.most = 64}, mark::tenant_harmless);
  v.setting("needs", service.needs, ListOf<format::NeedName>{.most = 64}, mark::tenant);
  v.setting("awake", service.awake, ListOf<Section>{.most = 64}, mark::tenant);
  v.setting("pool", service.pool, format::PoolName{}, mark::tenant_harmless);
  v.setting("resources", service.resources, resources_form);
}

void describe(auto& v, Config& config) {
  v.setting("workers", config.workers, AutoOr<format::Count<unsigned>>{{1, 256}}, mark::restart);
  v.setting("listeners", config.listeners, ListOf<Section>{.least = 1, .most = 256});
  v.setting("admin", config.admin, Section{});
  v.setting("log", config.log, Section{});
  v.setting("trusted_proxies", config.trusted_proxies, ListOf<format::AddressRange>{.most = 1000});
  v.setting("limits", config.limits, Section{});
  v.setting("timeouts", config.timeouts, Section{});
  v.setting("cluster", config.cluster, Section{});
  v.setting("services", config.services, MapOf<format::ServiceName, Section>{.most = max_services});
  v.setting("pools", config.pools, MapOf<format::PoolName, Section>{.most = 1000});
}

}  // namespace rouse::config
