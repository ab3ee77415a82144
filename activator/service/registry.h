#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/service/registration.h"
#include "config/model/fwd.h"
#include "config/model/pool.h"

namespace rouse::activator {

// Keeps the services and pools that the configuration names, and those on their way out.
class Registry : NonCopyable {
 public:
  explicit Registry(const Context& context) : context_(context) {}

  void configure_pools(const std::vector<config::Pool>& settings);
  // Makes these the services. One with a known name keeps its gates, requests and clocks. One that
  // is no longer named goes once its requests have ended, so in the same turn of the loop the
  // caller must post each worker a router without it.
  void configure(const std::vector<std::shared_ptr<const config::Service>>& settings);

  // It is dormant no longer after this.
  [[nodiscard]] Service* find(std::string_view name) const;
  // Null for one that is dormant too.
  [[nodiscard]] Service* find_active(std::string_view name) const;
  // Those that are not dormant, with those on their way out for as long as they have gates.
  [[nodiscard]] std::vector<Service*> active() const;
  // Those of the configured services, in order of name.
  [[nodiscard]] std::vector<Gates*> gates() const;
  [[nodiscard]] std::vector<std::string> names() const;  // In order.
  // Null if there is none. A dormant one stays so.
  [[nodiscard]] const Registration* entry(std::string_view name) const;
  void announce() const;  // As in Registration, for each.

  // Some of the services, in order of name. All at once would stall the loop.
  struct Slice {
    std::vector<Status> statuses;
    std::optional<std::string> next;  // Where the rest begin.
  };
  // At most `most`, from the name `from` on. It may call back at once.
  void inspect(Audience audience, std::string_view from, size_t most,
               std::function<void(Slice)> callback) const;
  [[nodiscard]] std::vector<PoolStatus> pools() const;
  // Whether every driver has had its first look.
  [[nodiscard]] bool synced() const;

  void shut_down(bool force);  // As in Registration.
  // As in Registration, for each. Gives the gates of all, which the caller must redirect at once.
  [[nodiscard]] std::vector<Gates*> let_go();
  // Whether some backend that must not outlive rouse has yet to be told to stop.
  [[nodiscard]] bool awaits_work() const;
  [[nodiscard]] bool delays_exit() const;

 private:
  [[nodiscard]] bool any(const std::function<bool(const Registration&)>& predicate) const;
  void set_needs(const config::Service& wanted) const;
  std::unique_ptr<Registration> reinstate(const std::string& name);

  const Context& context_;
  std::map<std::string, std::unique_ptr<Registration>, std::less<>> services_;
  std::list<std::unique_ptr<Registration>> retiring_;
};

}  // namespace rouse::activator
