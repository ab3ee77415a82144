#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <variant>

#include "base/time/backoff.h"
#include "config/gateway/report.h"
#include "kube/client.h"
#include "kube/events.h"

namespace rouse::config::gateway {

// Writes what a Report asks for, each thing once. Namespaces take turns, and within one the
// Services come first.
class ReportWriter : NonCopyable {
 public:
  static constexpr size_t most_at_once = 4;

  ReportWriter(kube::Client& client, kube::EventRecorder& events)
      : client_(client), events_(events) {}

  // In place of the last one.
  void carry_out(const Report& report);
  // Leaves everything as it is, and forgets what it has written.
  void stop();

 private:
  // A Service to have, a Service to delete, or a status.
  using Change = std::variant<OwnedService, kube::Reference, StatusUpdate>;

  struct Subject {
    std::string namespace_name;
    std::optional<Kind> kind;  // Unset for a Service.
    std::string name;

    bool operator<(const Subject& other) const {
      return std::tie(namespace_name, kind, name) <
             std::tie(other.namespace_name, other.kind, other.name);
    }
  };

  struct Pace {
    Backoff waits{100ms, 1min};
    Instant not_before;
  };

  struct History {
    Change sent;
    bool settled = false;  // To send it again would be of no use.
    Pace pace;
    std::string refusal;  // As last told.
  };

  [[nodiscard]] Instant due_at(const Subject& subject) const;
  void write_next();
  void write(const Subject& subject, const Change& change);
  void on_reply(const Subject& subject, const kube::Reply& reply);
  void on_failure(const Subject& subject, History& history, const kube::Error& error);

  kube::Client& client_;
  kube::EventRecorder& events_;
  std::map<Subject, Change> wanted_;  // Until it is settled.
  std::map<Subject, History> histories_;
  std::map<Subject, kube::Client::Call> calls_;
  std::string last_turn_;  // A namespace.

  Pace outage_;
  // The namespaces and kinds that rouse may not write, which have no name.
  std::map<Subject, Pace> forbidden_;
  std::optional<int> warned_of_;  // A status.
  Timer timer_{client_.loop(), [this] { write_next(); }};
};

}  // namespace rouse::config::gateway
