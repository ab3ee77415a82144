#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time/backoff.h"
#include "config/ports/slice_plan.h"
#include "kube/client.h"

namespace rouse::config::ports {

// Carries out a plan. It has only a few writes under way, so that a wake's write finds no queue at
// the API server, and a slice that cannot be written holds up no other.
class SliceWriter : NonCopyable {
 public:
  static constexpr size_t most_at_once = 4;

  using OnRefused = std::function<void(const SliceChange&, const kube::Error&)>;

  SliceWriter(kube::Client& client, std::string installation, OnRefused on_refused);

  // In place of the last plan.
  void carry_out(std::vector<SliceChange> plan, View::Owner owner);

 private:
  struct Pace {
    SliceChange last;
    Instant sent;
    Instant not_before;  // For the same content again: it has failed, or someone has undone it.
    Backoff waits{10ms, 30s};
  };

  [[nodiscard]] Instant due_at(const SliceChange& change) const;
  void write_next();
  void write(SliceChange change);
  void on_reply(const SliceChange& sent, const kube::Reply& reply);

  kube::Client& client_;
  std::string installation_;
  OnRefused on_refused_;
  View::Owner owner_;
  std::list<SliceChange> plan_;
  std::map<ObjectName, Pace> paces_;
  std::map<ObjectName, kube::Client::Call> calls_;
  Instant resumes_;  // After a failure that no one slice is the cause of.
  Backoff outage_waits_{100ms, 2s};
  std::optional<int> warned_of_;  // A status.
  Timer timer_{client_.loop(), [this] { write_next(); }};
};

}  // namespace rouse::config::ports
