#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/ports/beacon.h"
#include "config/ports/failure_detector.h"
#include "config/ports/observer.h"
#include "config/ports/owner_anchor.h"
#include "config/ports/record_store.h"
#include "config/ports/slice_writer.h"
#include "config/ports/sockets.h"
#include "config/ports/transition.h"
#include "kube/cluster.h"

namespace rouse::config::ports {

// Listens on the private ports, and has this replica listed in their Services. It lives on the
// control loop. Each replica says in the Record what it listens on. One of them, the writer, gives
// out numbers and makes the slices follow the Record. That is not the Lease's holder, since a Lease
// takes seconds to change hands.
class Publisher : NonCopyable {
 public:
  struct Callbacks {
    std::function<void()> on_sockets_change;
    std::function<void(const SliceHolders&)> on_holders_change;
  };

  // `settings` has `advertise`.
  Publisher(kube::Cluster& cluster, const Cluster& settings, size_t most_sockets,
            Callbacks callbacks);

  // Those that the workers are about to have routes for. Tells whether sockets() has changed.
  bool set_ports(const std::vector<PrivatePort>& ports);
  [[nodiscard]] const std::map<uint16_t, Sockets::Open>& sockets() const { return sockets_.open(); }

  // From now on slices may list this replica.
  void join();
  // Whether they do, as far as that is to be had. It stays so.
  [[nodiscard]] bool joined() const { return transition_.joined(); }
  // For good. Until `linger` has passed, it stays in slices that have no other replica.
  void leave(Duration linger);
  // Whether no node sends it calls any more, as far as that is to be had.
  [[nodiscard]] bool has_left() const { return transition_.has_left(loop_.now()); }

 private:
  void note_change();
  void reconcile();
  void take_part(const View& view, Problems& problems);
  bool light_beacon();
  Record with_self(const Record& record);
  void give_numbers(Record& record, const View& view, Problems& problems);
  [[nodiscard]] Transition::Standing standing(const Record& record, const View& view,
                                              const std::vector<SliceChange>& plan) const;
  void on_slice_refused(const SliceChange& change, const kube::Error& error);
  void report(Problems problems);
  void log_obstacle(const std::string& obstacle);

  kube::Cluster& cluster_;
  Loop& loop_;
  Ip address_;
  PortRange range_;
  Callbacks callbacks_;
  Timer timer_{loop_, [this] { reconcile(); }};
  Timer deadline_{loop_, [this] { note_change(); }};
  Instant rested_at_;

  RecordStore record_;
  Observer observer_;
  FailureDetector detector_;
  SliceWriter writer_;
  Sockets sockets_;
  Transition transition_;
  std::optional<OwnerAnchor> anchor_;
  std::optional<Beacon> beacon_;  // From when there is a private port.

  std::vector<PrivatePort> ports_;
  Replica self_;
  bool in_record_ = false;
  bool short_of_numbers_ = false;
  std::optional<SliceHolders> holders_;                // As last told.
  std::map<std::string, std::string> slice_refusals_;  // By the Service's uid.
  Problems reported_;
  std::string obstacle_;  // As last logged.
};

}  // namespace rouse::config::ports
