#pragma once

#include <string_view>

#include "config/cluster/round.h"
#include "config/cluster/snapshot.h"
#include "config/route_set.h"

namespace rouse::config {

// Gives each port of an intercepted Service a target, a private port and, for HTTP, a route. A call
// that worked without rouse must work through it, so only the Service's own route options bind it.
// It lives for one round, and comes after the sources whose routes can tell that a port is HTTP.
class Interceptor {
 public:
  Interceptor(const Round& round, RouteSet& routes) : round_(round), routes_(routes) {}

  void add_all(const Snapshot& snapshot);

 private:
  bool accepts(const kube::Service& service);
  void add(const kube::Service& service, Tenancy::Interception interception);
  void add_port(Target& target, const kube::Port& port);
  bool gets_requests(const Target& target);
  RouteEntry route_for(const Target& target);
  SharedValue<RouteOptions> tunnel_guards_for(const Target& target);
  bool has_sound_guards(const kube::Service& service, const Settings& settings);
  void report_closed(const kube::Service& service, std::string_view why);

  const Round& round_;
  RouteSet& routes_;
};

}  // namespace rouse::config
