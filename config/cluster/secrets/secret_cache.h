#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/event/background.h"
#include "base/time/backoff.h"
#include "config/cluster/secrets/secret_reader.h"
#include "config/cluster/secrets/secret_state.h"
#include "kube/client.h"
#include "kube/ingress_objects.h"
#include "kube/watch.h"

namespace rouse::config {

// Follows the Secrets that Ingresses and annotations name. A watch brings every other one too, and
// of those it keeps nothing; one that comes to be named is asked for by itself. Certificates have a
// watch of their own, so that rouse sees no other Secret until an annotation names one.
class SecretCache : NonCopyable {
 public:
  // `on_change` must only schedule work.
  SecretCache(kube::Client& client, bool cluster_wide, SecretReaders readers,
              std::function<void()> on_change);
  ~SecretCache();

  // Forgets all others.
  void select(const std::set<SecretUse>& uses);

  [[nodiscard]] const SecretStates& states() const { return states_; }
  // Whether something is known of each.
  [[nodiscard]] bool settled() const;

 private:
  class Feed;

  struct Reading {
    SecretUse use;
    std::string version;
    SecretState state;
  };

  Feed& feed_for(const SecretUse& use);
  void on_seen(const SecretUse& use, const kube::Json& secret);
  void on_absent(const SecretUse& use);
  void on_refused(const SecretUse& use, const kube::Error& error);
  void fetch_soon();
  void fetch_next();
  void on_fetch_refused(const SecretUse& use, const kube::Error& error);
  void retry_refused();
  void read_next();
  void on_read(std::vector<Reading> readings);

  kube::Client& client_;
  bool cluster_wide_;
  SecretReaders readers_;
  std::function<void()> on_change_;

  SecretStates states_;
  std::map<SecretUse, std::string> versions_;  // The last seen of those that exist.
  // By namespace and kind, from when one is needed.
  std::map<std::pair<std::string, const kube::Resource*>, std::unique_ptr<Feed>> feeds_;

  std::set<SecretUse> to_fetch_;
  std::string last_turn_;  // Namespaces take turns.
  kube::Client::Call fetch_;
  Timer fetch_timer_{client_.loop(), [this] { fetch_next(); }};

  // Those that were refused wait apart, where they hold up no others.
  std::set<SecretUse> to_retry_;
  Backoff retry_pauses_{1s, 30s};
  Timer retry_timer_{client_.loop(), [this] { retry_refused(); }};

  // Parsing a key or a list of users takes a millisecond or more, which is too long for the loop.
  std::map<SecretUse, kube::SecretData> to_read_;
  std::optional<Background<std::vector<Reading>>> reading_;
  Timer read_timer_{client_.loop(), [this] { read_next(); }};
};

}  // namespace rouse::config
