#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time/backoff.h"
#include "config/ingress/hosts/hosts.h"
#include "config/model/cluster.h"
#include "kube/store.h"

namespace rouse::config::ingress {

// The ConfigMap that says which namespace owns which hosts. An Ingress does not show when a host
// was added to it, and its author can forge whatever is written on it, so this lies where tenants
// have no rights. Each key is a namespace, and its value has a host on each line, or "*" for none.
class HostRecord : NonCopyable {
 public:
  // `on_change` must only schedule work.
  HostRecord(kube::Client& client, const Cluster& settings, std::function<void()> on_change);

  [[nodiscard]] const kube::Watch& watch() const { return store_; }
  [[nodiscard]] HostsByNamespace read() const;

  // Writes `owners` wherever they differ. Namespaces that rouse does not serve are left as they
  // are.
  void update(const HostsByNamespace& owners);
  void stop();

 private:
  using Lines = std::map<std::string, std::string>;  // By namespace, as rouse would write them.

  struct Stored {
    std::string name;
    std::string version;
    Lines owners;

    static Stored parse(const kube::Json& json);
    bool operator==(const Stored&) const = default;
  };

  [[nodiscard]] const Stored* stored() const;
  void on_news();
  void write();
  void on_reply(const kube::Reply& reply);

  kube::Client& client_;
  ObjectName name_;
  std::vector<std::string> namespaces_;  // Those that are served. Empty: all.
  std::function<void()> on_change_;
  kube::Watch::Health health_;  // As last told.
  Timer news_{client_.loop(), [this] { on_news(); }};
  kube::Store<Stored> store_;
  kube::Store<Stored>::Selection selection_;

  Lines wanted_;  // Until the record has it.
  kube::Client::Call call_;
  Backoff waits_{1s, 1min};
  std::optional<int> warned_of_;  // A status.
  Timer pause_{client_.loop(), [this] { write(); }};
};

}  // namespace rouse::config::ingress
