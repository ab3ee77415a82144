#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "activator/gate/tally.h"
#include "base/net/address.h"
#include "base/time/time.h"

// What the workers, and other peers, answer when they are asked about a service.
namespace rouse::activator {

// Who sent a request.
struct Visit {
  Instant time;
  Ip client;
  std::string method;
  std::string path;
  std::string user_agent;

  // It cuts long texts short, and reuses the memory that it has.
  void assign(Instant its_time, const Ip& its_client, std::string_view its_method,
              std::string_view its_path, std::string_view its_user_agent) {
    constexpr size_t longest_text = 256;
    time = its_time;
    client = its_client;
    method = its_method.substr(0, longest_text);
    path = its_path.substr(0, longest_text);
    user_agent = its_user_agent.substr(0, longest_text);
  }
};

// The requests that one client has sent for one path, without those that closely follow another.
struct Visitor {
  static constexpr Duration lull = 250ms;
  static constexpr size_t most_times = 24;

  Visit latest;
  std::vector<Instant> times;  // The latest, in order.

  [[nodiscard]] Instant last_seen() const { return latest.time; }
  [[nodiscard]] bool sent(const Visit& visit) const {
    return visit.client == latest.client && visit.path == latest.path &&
           visit.user_agent == latest.user_agent;
  }
  void add(const Visitor& other);
};

struct BackendUsage {
  SocketAddress address;
  size_t in_flight = 0;
  std::optional<Instant> last_end;
};

// From one worker, or added up over many.
struct Usage {
  static constexpr size_t most_visitors = 16;

  size_t in_flight = 0;
  size_t held = 0;
  // Held or in flight, from members of its environment. They are no use, and of the other counts
  // only those in `backends` include them.
  size_t member_calls = 0;
  size_t closing =
      0;  // Quiet streams that have been dismissed and end within 1 s. They are no use.
  std::optional<Instant> last_end;
  std::map<std::string, BackendUsage> backends;  // By Replica::key.
  std::optional<Instant> last_end_unlisted;      // On any backend that has left the snapshot.
  std::optional<SocketAddress> unreachable;  // A backend in the snapshot that takes no connection.
  std::string shortage;                      // Why rouse itself cannot open one.

  std::optional<Visit> last_visit;
  std::optional<Visit> oldest;    // Of the requests that are held or in flight.
  std::vector<Visitor> visitors;  // The latest.
  RequestTally requests;

  bool waking = false;
  bool needed = false;     // By a service that is up or waking.
  bool relied_on = false;  // By one that has started.
  std::optional<Instant> pinned_until;
  std::set<std::string> dozes;  // The id of the doze that each peer knows of, or "" for none.
  std::string doubt;  // Why it may not be the whole truth: "peer 10.0.0.7:9901 is silent".

  [[nodiscard]] bool active() const { return in_flight + held > 0; }
  [[nodiscard]] size_t in_flight_on(const std::string& replica) const;
  // Never earlier than the truth.
  [[nodiscard]] Instant last_end_on(const std::string& replica) const;

  void add(const Usage& other);
};

}  // namespace rouse::activator
