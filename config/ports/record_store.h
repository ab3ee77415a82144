#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/time/backoff.h"
#include "config/model/cluster.h"
#include "config/ports/record.h"
#include "kube/store.h"

namespace rouse::config::ports {

// The ConfigMap that holds the Record. It lies where tenants have no rights.
class RecordStore : NonCopyable {
 public:
  // `on_change` must only schedule work. It also comes when a write may be tried again.
  RecordStore(kube::Client& client, const Cluster& settings,
              const std::function<void()>& on_change);

  [[nodiscard]] const ObjectName& name() const { return name_; }
  [[nodiscard]] const kube::Watch::Health& health() const { return store_.health(); }
  // Why it cannot be used until someone acts. Empty if it can.
  [[nodiscard]] std::string refusal() const;
  // Valid until the loop next runs.
  [[nodiscard]] const Record& read() const;
  // Replaces what read() gives, unless that is out of date or another write is under way.
  void try_to_write(const Record& record);

 private:
  struct Stored {
    std::string name;
    std::string version;
    std::optional<Record> record;

    static Stored parse(const kube::Json& json);
    bool operator==(const Stored&) const = default;
  };

  [[nodiscard]] const Stored* stored() const;
  void on_reply(const kube::Reply& reply);

  kube::Client& client_;
  ObjectName name_;
  kube::Store<Stored> store_;
  kube::Store<Stored>::Selection selection_;
  Record none_;

  kube::Client::Call call_;
  std::string tried_version_;
  std::optional<kube::Error> write_error_;
  Backoff waits_{250ms, 10s};
  Timer pause_;  // While it runs, that version is not tried again.
};

}  // namespace rouse::config::ports
