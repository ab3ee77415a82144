#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.h"
#include "base/time/time.h"

namespace rouse::conformance {

using Tally = std::map<std::string, size_t>;

// One running copy of a service. In a pod the pid is the pod's own, and the host is its name.
struct SoakBackend {
  pid_t pid = 0;
  std::string host;

  bool operator==(const SoakBackend&) const = default;
};

// Sets what the clients saw of each call against what the backends wrote into their journals, one
// for each service. Any thread may use it.
class Ledger : NonCopyable {
 public:
  struct Call {
    std::string service;
    std::vector<std::string> kinds;  // The rows of the table that count it.
    bool repeatable = false;         // Whether rouse may send it again if its backend dies.
    bool refused = false;            // Whether a guard must keep it from every backend.
  };

  struct Totals {
    Tally answered;  // By kind.
    size_t calls = 0;
    size_t wakes = 0;
    size_t sleeps = 0;
    size_t excused = 0;
    size_t lost = 0;
    size_t doubled = 0;
    Duration longest{};
  };

  explicit Ledger(std::filesystem::path journals) : journals_(std::move(journals)) {}

  // Returns the call's id, or nothing while its service is paused.
  std::optional<std::string> begin(const Call& call);
  void end(const std::string& id, const std::optional<std::string>& failure);

  void set_paused(const std::string& service, bool paused);
  [[nodiscard]] size_t open_calls(const std::string& service);
  [[nodiscard]] size_t ended_calls(const std::string& service);
  [[nodiscard]] size_t finished_jobs(const std::string& service);
  // Whether a backend has recorded every open call, so that none can be on its way to one.
  [[nodiscard]] bool all_arrived(const std::string& service);
  // Picks a backend that has an open call, which the caller must then kill. The calls that it has
  // now, and no others, may fail.
  std::optional<SoakBackend> condemn(const std::string& service);

  // Judges and forgets the calls, which must all have ended. Each one that was lost or doubled
  // fails the test.
  const Totals& settle();
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  struct Entry {
    Call call;
    Instant begun;
    bool open = true;
    std::optional<std::string> failure;
    std::vector<SoakBackend> arrivals;
    size_t killed_arrivals = 0;
  };

  struct Account {
    bool paused = false;
    size_t begun = 0;
    size_t ended = 0;
    size_t finished_jobs = 0;
    std::streamoff journal_read = 0;
    size_t running = 0;
    bool asleep = true;
  };

  void read_journal(const std::string& service);
  void note(const std::string& service, const std::string& line);
  void judge(const std::string& id, const Entry& entry);

  std::filesystem::path journals_;
  std::mutex mutex_;
  std::map<std::string, Account> accounts_;
  std::map<std::string, Entry> entries_;
  Totals totals_;
};

}  // namespace rouse::conformance
