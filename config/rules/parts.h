#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "config/model/access.h"
#include "config/model/doze.h"
#include "config/model/driver.h"
#include "config/model/fwd.h"
#include "config/model/rewriting.h"
#include "config/model/route.h"
#include "config/rules/rules.h"

namespace rouse::config {

// What apply_rules() is made of. A rule passes over a setting with an error of its own, whose value
// is not what the user meant.
class Rules {
 public:
  Rules(Reading& reading, const SourceFiles& files, Diagnostics& diagnostics)
      : config_(reading.config),
        faulty_(reading.faulty),
        source_(reading.source),
        files_(files),
        report_(diagnostics) {}

  void apply(const Node& effective, const Node& written);

 private:
  struct Subject {
    Service& service;
    const Node& node;
    const Node& own;  // Without what it has from `defaults`.
  };

  // Route options stand on a service or on a route.
  struct OptionPlace {
    const Node& node;
    std::string_view prefix;  // Of their settings' paths.
  };

  struct Socket {
    HostPort address;
    std::string_view setting;
  };

  struct RouteOwner {
    const Service* service;
    Position position;
  };

  [[nodiscard]] bool is_sound(const Node& node) const { return !faulty_.contains(&node); }

  void check_cluster(const Node& root);
  void fail(const Node& from, std::string_view path, std::string_view message);
  // `defaults` is for all kinds of service, so only a service's own settings are held against it.
  void warn_of_no_effect(const Subject& subject, std::string_view path, std::string_view why);

  // In listeners.cpp.
  void check_listeners(const Node& root);
  void check_health_paths(const Node& root);
  void check_listener(const Listener& listener, const Node& node, const Node& root);
  [[nodiscard]] bool has_tls_listener() const;
  // Which of rouse's own sockets, if any, a connection to `address` would reach.
  [[nodiscard]] const Socket* own_socket_at(const HostPort& address) const;

  // In routes.cpp.
  void check_routes(const Subject& subject);
  void check_passthrough(const Route& route, Position position);
  void add_route(const Service& service, Route& route, Position position);
  void take_match(const Service& service, const Route& route, Position position);
  void check_quiet(const Subject& subject);
  void check_http_settings(const Subject& subject);

  // In route_options.cpp.
  void fail(const OptionPlace& place, std::string_view path, std::string_view message);
  void check_options(SharedValue<RouteOptions>& shared, const OptionPlace& place);
  void check_auth(Auth& auth, const OptionPlace& place);
  void check_cors(Cors& cors, const OptionPlace& place);
  void check_match(const Service& service, const Route& route, const Node& node);
  void check_passthrough_options(const Subject& subject, const Node& node);
  void check_tunnel_options(const Subject& subject);

  // In shares.cpp.
  Service* find_service(std::string_view name);
  void note_shares(const Subject& subject);
  void check_shares(const Subject& subject, const Node& all_written);
  void check_share(const Service& from, const OptionPlace& place, std::string_view option,
                   const std::string& name);
  void check_guards_of_target(const RouteOptions& options, const Node& route,
                              const std::string& name, const Node& written);

  // In drivers.cpp.
  void check_script(const Subject& subject, std::string_view path,
                    const std::optional<Command>& command);
  void check_local_driver(const Subject& subject, std::filesystem::path& directory);
  void check_driver(const Subject& subject, Commands& driver);
  void check_driver(const Subject& subject, const Static& driver);
  void check_driver(const Subject& subject, Process& driver);
  void check_driver(const Subject& subject, Kubernetes& driver);
  void check_fixed_port(const Subject& subject, uint16_t port);
  void name_after_service(const Subject& subject, Kubernetes& driver);
  void check_ready(const Subject& subject);
  void check_backend_tls(const Subject& subject);

  // In scale.cpp.
  void check_scale(const Subject& subject);
  void refuse_sizes_above(unsigned most, const Subject& subject, const std::string& message);
  void check_awake(const Subject& subject);

  // In doze.cpp.
  void check_doze(const Subject& subject);
  void check_steps(const Subject& subject, const std::string& path,
                   const std::vector<Doze::Step>& steps);
  bool check_means_of_dozing(const Subject& subject);
  void check_remainder(const Subject& subject, const Resources& remainder);

  Config& config_;
  const std::unordered_set<const Node*>& faulty_;
  Source source_;
  const SourceFiles& files_;
  Diagnostics& report_;
  std::vector<Socket> sockets_;
  std::set<std::string> tunnelled_;          // The services that `tcp` names.
  std::set<std::string> reached_otherwise_;  // Those, and what `needs`, `split` or `mirror` names.
  std::map<std::string, size_t> patterns_;   // How many routes of each host have a regex.
  std::map<Route, RouteOwner, ByMatch> routes_;  // With one model each, if any.
  std::map<uint16_t, const Service*> ports_;
};

}  // namespace rouse::config
