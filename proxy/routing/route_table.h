#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/non_copyable.h"
#include "config/model.h"
#include "proxy/http/fields.h"

namespace rouse::proxy {

// Finds a request's service, in a time that does not grow with the number of routes.
class RouteTable : NonCopyable {
 public:
  struct Match {
    size_t service;  // Its index.
    const config::Route* route;
    std::optional<config::ClosedRoute::Cause> closed;  // It then has no service.
  };

  using Services = std::vector<std::shared_ptr<const config::Service>>;

  // Of two equal routes, a service's beats a closed one.
  explicit RouteTable(Services services, std::vector<config::ClosedRoute> closed = {});

  // `path` is as normalize_path() gives it.
  [[nodiscard]] const Match* find(std::string_view authority, std::string_view path,
                                  const Fields& fields) const;

  [[nodiscard]] bool has_passthrough() const { return !passthrough_.empty(); }
  [[nodiscard]] const Match* find_passthrough(std::string_view server_name) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <typename Value>
  using Map = std::unordered_map<std::string, Value, Hash, std::equal_to<>>;

  // The routes of one host and path.
  class Choices {
   public:
    void add(const Match& match);
    [[nodiscard]] const Match* find(const Fields& fields) const;

   private:
    struct SameNames {
      std::vector<std::string> names;
      Map<Match> by_values;
    };
    std::vector<SameNames> groups_;  // Those with the most names first.
  };

  class Paths {
   public:
    void add(const Match& match);
    [[nodiscard]] const Match* find(std::string_view path, const Fields& fields) const;

   private:
    Map<Choices> exact_;
    Map<Choices> prefixes_;  // Without a final slash, so "/" is "".
    size_t longest_prefix_ = 0;
  };

  template <typename Value>
  static const Value* find_host(const Map<Value>& hosts, std::string_view authority);

  void add(const Match& match);

  Services services_;
  std::vector<config::ClosedRoute> closed_;
  // "*.a.test" is under ".a.test", which no host can be.
  Map<Paths> hosts_;
  Map<Match> passthrough_;
  Paths any_host_;
};

}  // namespace rouse::proxy
