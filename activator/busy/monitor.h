#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/busy/check.h"
#include "activator/gate/tally.h"
#include "base/event/clock.h"

namespace rouse::activator {

// Keeps what a workload's busy checks have last read of each replica. It reads only when asked to.
class BusyMonitor : NonCopyable {
 public:
  // How long a check that has lost its source still counts as busy, before it is passed over. A
  // check that the user wrote and that fails does so for ever.
  static constexpr Duration outage_limit = 10min;
  static constexpr Duration outage_limit_if_busy = 24h;  // If its last reading was busy.

  // `on_news` must only schedule work.
  BusyMonitor(const Clock& clock, std::function<void()> on_news)
      : clock_(clock), on_news_(std::move(on_news)) {}

  // Several checks may have one name. The time at which earlier ones last found work is kept.
  void configure(std::vector<std::unique_ptr<Check>> checks, Duration interval);
  // Whether there is a check that might be read.
  [[nodiscard]] bool enabled() const { return !runners_.empty(); }
  [[nodiscard]] bool reading() const;  // Whether a check has yet to answer.
  [[nodiscard]] Duration interval() const { return interval_; }

  // Starts the readings whose time has come, and tells when to ask again unless news comes first.
  // That is once an interval, and sooner for a subject whose removal would have to wait.
  Instant read(const std::vector<Subject>& subjects);
  // A sample from before then may be of another pod of the same name.
  void note_start(const std::string& replica) { records_[replica].started = clock_.now(); }
  void forget(const std::string& replica) { records_.erase(replica); }

  // The reading that makes a replica busy now, which may be a failed one.
  [[nodiscard]] const Reading* busy_reading(const std::string& replica) const;
  [[nodiscard]] bool any_busy() const;
  // When it stopped being busy, as far as anyone looked. Now, if it still is.
  [[nodiscard]] std::optional<Instant> last_busy(const std::string& replica) const;
  // Whether every check finds it idle now, by a sample from after `last_request`, or is passed
  // over.
  [[nodiscard]] bool cleared(const std::string& replica, Instant last_request) const;

  // A clause for each check that has no source: "the default CPU check has no source: ...".
  // A GPU check that is never read is left out if the replicas are known to have no GPU.
  [[nodiscard]] std::vector<std::string> passed_over(bool has_gpu = true) const;
  // One for each name.
  [[nodiscard]] std::vector<CheckTally> tally() const;

 private:
  struct Runner {
    std::unique_ptr<Check> check;
    Check::Traits traits;
    CheckTally tally;
    std::optional<Instant> running_since{};
    Duration outage{};          // The longest of any replica, since it last read one.
    std::string passed_over{};  // The clause, if it was when it last ran.
  };
  // What one check knows of one replica.
  struct Result {
    Reading reading;  // It is absent only if the check is passed over.
    Instant expires;
    std::optional<Instant> asked;
    Instant answered;
    std::optional<Reading::Verdict> last_read;  // Idle or busy.
    std::optional<Duration> outage;             // For how long it has been seen to fail since.
  };
  struct Record {
    std::vector<Result> results;  // In the order of `runners_`, once it has been a subject.
    std::optional<Instant> calmed;
    Instant started;
    Instant last_request;
    Instant due = end_of_time;
  };

  [[nodiscard]] Instant earliest_sample(const Record& record, size_t index,
                                        Instant last_request) const;
  [[nodiscard]] Instant next_reading(const Record& record, size_t index) const;
  Instant run(size_t index, const std::vector<Subject>& subjects);
  void take(size_t index, Check::Readings readings);
  void note(Record& record, size_t index, Reading reading, Duration lifetime);
  Reading weigh_failure(Runner& runner, Result& result, const Reading& reading,
                        Duration lifetime) const;

  const Clock& clock_;
  std::function<void()> on_news_;
  Duration interval_{};
  std::vector<Runner> runners_;
  // The clauses of the checks that have no runner, by the check's name.
  std::map<std::string, std::string> never_read_;
  std::map<std::string, Record> records_;  // By Replica::key.
};

}  // namespace rouse::activator
