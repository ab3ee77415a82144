#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "config/cluster/problems.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/nginx/profile/profiles.h"

namespace rouse::config::ingress::nginx {

// Pairs the paths of canary Ingresses with those of the main ones. A canary has no route itself.
class Canaries {
 public:
  // `ingresses` come the oldest first.
  Canaries(std::span<const kube::Ingress* const> ingresses, const Profiles& profiles,
           Problems& problems);

  // The one of the same namespace, host, path and type. A null `path` is the default backend.
  std::optional<Grant::Canary> find(const kube::Ingress& main, std::string_view host,
                                    const kube::Ingress::Path* path);

  // `grants` are all that there are.
  void report_unpaired(const std::vector<Grant>& grants);

 private:
  enum class Type { prefix, exact, implementation_specific, default_backend };
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, Type>;

  static Key key_of(const kube::Ingress& ingress, std::string_view host,
                    const kube::Ingress::Path* path);
  void add(const Key& key, Grant::Canary canary);

  Problems& problems_;
  std::map<Key, Grant::Canary> by_path_;
};

}  // namespace rouse::config::ingress::nginx
