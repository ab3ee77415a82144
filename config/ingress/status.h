#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time/backoff.h"
#include "config/cluster/standing.h"
#include "config/model/cluster.h"
#include "kube/client.h"
#include "kube/ingress_objects.h"

namespace rouse::config::ingress {

// Keeps rouse's addresses in the status of its Ingresses. It writes one at a time, and only on a
// difference.
class StatusWriter : NonCopyable {
 public:
  explicit StatusWriter(kube::Client& client) : client_(client) {}

  // `own` has those of `all` that are of rouse's class. One that has left the class or is not
  // served loses the addresses, but keeps any that are only another controller's.
  void update(std::vector<std::string> addresses, const Standings& own,
              std::span<const kube::Ingress* const> all);
  // Leaves every status as it is.
  void stop();

 private:
  struct Write {
    ObjectName ingress;
    std::string version;  // It fails if the Ingress has changed, and so perhaps its class.
    bool clears = false;
  };

  struct Pace {
    Backoff waits{100ms, 1min};
    Instant not_before;
    std::string overtaken;  // A version that is known not to be the latest.
  };

  void plan(const kube::Ingress& ingress, bool clears);
  [[nodiscard]] Instant due_at(const std::string& uid, const Write& write) const;
  void write_next();
  void on_reply(const std::string& uid, const Write& sent, const kube::Reply& reply);

  kube::Client& client_;
  std::vector<std::string> addresses_;
  // The sorted hashes of the uids of all that have or are to have the addresses.
  std::vector<size_t> claimed_;
  // By uid, of each that has lately needed a write. Another controller may think an Ingress its
  // own, and the two must not race.
  std::map<std::string, Pace> paces_;
  std::map<std::string, Write> writes_;  // By uid.
  kube::Client::Call call_;
  std::map<std::string, Pace>
      failures_;                  // By the namespace that refuses; empty for any other cause.
  std::optional<int> warned_of_;  // A status.
  Timer timer_{client_.loop(), [this] { write_next(); }};
};

}  // namespace rouse::config::ingress
