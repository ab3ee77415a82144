#include "config/gateway/listeners/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "config/diagnostics.h"
#include "config/gateway/conditions.h"
#include "config/gateway/limits.h"

namespace rouse::config::gateway {
namespace {

using ListenerMode = GatewayListener::Mode;

// No namespace has a capital, so this is not the name of an intercepted Service's port.
std::string name_of_gateway_port(const Gateway& gateway, uint16_t port) {
  return fmt::format("Gateway/{}/{}:{}", gateway.namespace_name, gateway.name, port);
}

std::optional<Problem> refusal_of_gateway(const Gateway& gateway, const GatewayClass& its_class) {
  if (gateway.has_parameters || its_class.has_parameters) {
    return Problem{.reason = "InvalidParameters",
                   .message = fmt::format("rouse takes no parametersRef, and {} has one",
                                          gateway.has_parameters ? "it" : "its class")};
  }
  for (const Gateway::Address& address : gateway.addresses) {
    if (address.type != "IPAddress" && address.type != "Hostname") {
      return Problem{
          .reason = "UnsupportedAddress",
          .message = fmt::format("rouse has no address of the type {}", quote(address.type))};
    }
  }
  return std::nullopt;
}

ListenerPlan check_listener(const Gateway& gateway, const Gateway::Listener& spec) {
  ListenerPlan listener{.spec = &spec,
                        .scope = name_of_gateway_port(gateway, spec.port) + '/' + spec.name};
  if (!spec.mode) {
    listener.refusal = {.reason = "UnsupportedProtocol",
                        .message = "rouse serves HTTP, HTTPS, TLS and TCP"};
  } else if (spec.selector.requirements.size() > most_selector_requirements) {
    listener.refusal = {
        .reason = "UnsupportedValue",
        .message = fmt::format("its selector has over {} terms", most_selector_requirements)};
  }
  if (!spec.unfit_kind.empty()) {
    listener.unresolved = {
        .reason = "InvalidRouteKinds",
        .message = fmt::format("its protocol takes no {}", quote(spec.unfit_kind))};
  }
  return listener;
}

// Those that begin with TLS are told apart by the SNI.
bool can_share_a_port(ListenerMode a, ListenerMode b) {
  return a != ListenerMode::tcp && b != ListenerMode::tcp &&
         (a == ListenerMode::http) == (b == ListenerMode::http);
}

// None of them wins.
void find_listener_conflicts(const std::vector<ListenerPlan*>& of_port) {
  for (ListenerPlan* listener : of_port) {
    const Gateway::Listener& own = *listener->spec;
    const auto note = [&](std::string_view reason, std::string_view what, const auto& clashes) {
      const auto rival = std::ranges::find_if(of_port, [&](const ListenerPlan* other) {
        return other != listener && clashes(*other->spec);
      });
      if (rival != of_port.end() && !listener->conflict) {
        listener->conflict = {.reason = reason,
                              .message = fmt::format("the listener {} has the same port, and {}",
                                                     quote((*rival)->spec->name), what)};
      }
    };
    note("ProtocolConflict", "their protocols cannot share one",
         [&](const Gateway::Listener& other) { return !can_share_a_port(*own.mode, *other.mode); });
    note("HostnameConflict", "the same hostname",
         [&](const Gateway::Listener& other) { return own.host == other.host; });
    keep_first(listener->refusal, listener->conflict);
  }
}

// Names, then wildcards from the longest, and then any host.
bool takes_hosts_before(const GatewayListener& a, const GatewayListener& b) {
  const auto specificity = [](const GatewayListener& each) {
    return std::tuple(!each.host.empty(), !each.host.starts_with('*'), each.host.size(),
                      std::string_view(each.scope));
  };
  return specificity(a) > specificity(b);
}

}  // namespace

GatewayPlan GatewayPlanner::plan(const Gateway& gateway, const GatewayClass& its_class) {
  GatewayPlan made{.spec = &gateway, .refusal = refusal_of_gateway(gateway, its_class)};
  if (!fits(gateway)) {
    made.refusal = {.reason = "TooMany",
                    .message = fmt::format(
                        "a namespace may have {} listeners and {} references to certificates",
                        most_listeners_of_a_namespace, most_certificate_refs_of_a_namespace)};
    return made;
  }
  std::map<uint16_t, std::vector<ListenerPlan*>> by_port;
  made.listeners.reserve(gateway.listeners.size());
  for (const Gateway::Listener& spec : gateway.listeners) {
    ListenerPlan& listener = made.listeners.emplace_back(check_listener(gateway, spec));
    if (spec.mode) {
      by_port[spec.port].push_back(&listener);
    }
  }
  for (const auto& [number, listeners] : by_port) {
    find_listener_conflicts(listeners);
    // A fault in a certificate keeps the port, which a load balancer is slow to give back.
    if (!made.refusal &&
        std::ranges::any_of(listeners, [](const ListenerPlan* each) { return !each->conflict; })) {
      add_port(made, listeners);
    }
  }
  return made;
}

bool GatewayPlanner::fits(const Gateway& gateway) {
  Usage& usage = usage_[gateway.namespace_name];
  Usage wanted = usage;
  wanted.listeners += gateway.listeners.size();
  for (const Gateway::Listener& listener : gateway.listeners) {
    wanted.certificates += listener.certificates.size();
    if (const auto& validation = gateway.validation_at(listener.port);
        validation && listener.mode == ListenerMode::https) {
      wanted.certificates += validation->authorities.size();
    }
  }
  if (wanted.listeners > most_listeners_of_a_namespace ||
      wanted.certificates > most_certificate_refs_of_a_namespace) {
    return false;
  }
  usage = wanted;
  return true;
}

void GatewayPlanner::add_port(GatewayPlan& made, const std::vector<ListenerPlan*>& listeners) {
  const uint16_t number = listeners.front()->spec->port;
  GatewayPort port{.name = name_of_gateway_port(*made.spec, number), .number = number};
  add_client_certificates(made, listeners, port);
  for (ListenerPlan* listener : listeners) {
    port.listeners.push_back(serve(made, *listener));
  }
  std::ranges::sort(port.listeners, takes_hosts_before);
  made.ports.push_back(std::move(port));
}

void GatewayPlanner::add_client_certificates(GatewayPlan& made,
                                             const std::vector<ListenerPlan*>& listeners,
                                             GatewayPort& port) {
  const auto is_https = [](const ListenerPlan* each) {
    return each->spec->mode == ListenerMode::https;
  };
  const auto& validation = made.spec->validation_at(port.number);
  if (!validation || std::ranges::none_of(listeners, is_https)) {
    return;
  }
  const ResolvedAuthorities found =
      finder_.authorities(*made.spec, validation->authorities, "InvalidCACertificateKind");
  made.pending = made.pending || found.pending;
  port.client_certificates = {.authorities = found.items, .required = validation->required};
  for (ListenerPlan* listener : listeners) {
    if (is_https(listener)) {
      keep_first(listener->unresolved, found.fault);
      if (found.items.empty()) {
        keep_first(listener->refusal,
                   Problem{.reason = "NoValidCACertificate",
                           .message = "it has no authority to check its clients by"});
      }
    }
  }
}

GatewayListener GatewayPlanner::serve(GatewayPlan& made, ListenerPlan& listener) {
  const Gateway::Listener& spec = *listener.spec;
  GatewayListener served{.mode = *spec.mode, .host = spec.host, .scope = listener.scope};
  listener.open = !listener.refusal;
  if (spec.mode == ListenerMode::https || spec.mode == ListenerMode::tls) {
    ResolvedKeyPairs found = finder_.key_pairs(*made.spec, spec.certificates);
    const std::pair key(made.spec->uid, spec.name);
    // No handshake fails in the moment that it takes to read another Secret.
    if (const auto earlier = earlier_.find(key);
        found.pending && !found.fault && earlier != earlier_.end() && !earlier->second.empty()) {
      found.items = earlier->second;
    }
    made.pending = made.pending || found.pending;
    keep_first(listener.unresolved, found.fault);
    listener.open = listener.open && !found.items.empty();
    current_[key] = found.items;
    served.key_pairs = std::move(found.items);
  }
  served.closed = !listener.open;
  return served;
}

}  // namespace rouse::config::gateway
