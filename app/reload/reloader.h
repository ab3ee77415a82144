#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "app/metrics/catalogue.h"
#include "app/reload/config_file.h"
#include "base/event/background.h"
#include "base/event/deferred_trim.h"
#include "base/event/lifeline.h"
#include "base/event/poll.h"

namespace rouse::app {

// Takes a change of the files through its steps, one change at a time: read, let settle, prepare,
// apply. After a refusal it still renews the certificates and other files in use. It lives on the
// control loop, and reads and prepares off it.
class Reloader : NonCopyable {
 public:
  // What it reloads.
  class Target {
   public:
    [[nodiscard]] virtual const Settings& settings() const = 0;
    [[nodiscard]] virtual bool has_cluster() const = 0;
    [[nodiscard]] virtual std::shared_ptr<const certs::Keyring> keyring() const = 0;
    // Throws std::runtime_error with nothing changed, or calls back later, once every thread has
    // it.
    virtual void apply(Setup setup, std::function<void()> on_in_force) = 0;

   protected:
    ~Target() = default;
  };

  struct Outcome {
    std::string summary;
    std::vector<std::string> errors;  // With any, nothing has changed.
    std::vector<std::string> warnings;
  };
  using OnOutcome = std::function<void(const Outcome&)>;

  // `first` is the reading of `file` that is running.
  Reloader(Loop& loop, std::shared_ptr<ConfigFile> file, ConfigFile::Reading first, Target& target,
           ReloadTally& tally);
  ~Reloader();

  // Takes the files changed or not, with no time to settle. Log rotation orders this too, so a file
  // that may be half written must still be closed, and must not break off in a line.
  void reload_now(OnOutcome on_outcome = [](const Outcome& /*outcome*/) {});

 private:
  using Reading = ConfigFile::Reading;

  struct Prepared {
    std::optional<Setup> setup;
    std::string error;
    bool overtaken = false;  // It may hold other files than those that were checked.
  };

  void read();
  void on_read(std::optional<Reading> reading, bool ordered);
  [[nodiscard]] std::string_view doubt_of_candidate() const;
  void let_settle(bool ordered);
  void act(bool ordered);
  void on_prepared(Prepared prepared, bool ordered);
  [[nodiscard]] std::string no_news() const;
  void report(const Outcome& outcome);
  void read_again(bool ordered);
  void refuse(const std::vector<std::string>& errors);
  void on_renewed(ConfigFile::Renewal renewal);
  void rest();
  [[nodiscard]] bool may_miss_a_repair() const;
  void warn_if_unwatched(const std::string& cause);

  Loop& loop_;
  std::shared_ptr<ConfigFile> file_;  // Shared with work that may outlive this.
  Target& target_;
  ReloadTally& tally_;

  ConfigFile::Hashes in_use_;
  Outlines running_outlines_;
  std::optional<ConfigFile::Contents> refused_;  // If the last reload was.
  std::optional<Reading> candidate_;
  Instant candidate_since_;
  std::string logged_wait_;
  std::string logged_unwatched_;
  std::optional<std::pair<Instant, std::string>> last_changes_;

  bool busy_ = false;  // From read() until rest().
  bool ordered_ = false;
  // An order is answered by a reading that began after it.
  std::vector<OnOutcome> awaiting_read_;
  std::vector<OnOutcome> awaiting_outcome_;
  std::optional<Poll> poll_;
  Timer timer_{loop_, [this] { read(); }};
  std::optional<Background<std::optional<Reading>>> reading_;
  std::optional<Background<Prepared>> preparing_;
  std::optional<Background<ConfigFile::Renewal>> renewing_;
  DeferredTrim trimmer_{loop_};
  Lifeline lifeline_;
};

}  // namespace rouse::app
