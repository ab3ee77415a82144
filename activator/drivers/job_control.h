#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "activator/drivers/observable.h"

namespace rouse::activator {

struct ObservedJobs {
  // The first observation is complete, whatever it found. This never becomes false again.
  bool synced = false;
  // What follows may be out of date, so nothing may be stopped because of it.
  bool stale = false;
  std::vector<std::string> running;    // The names of Jobs.
  std::vector<std::string> suspended;  // The names of CronJobs that rouse has suspended.
  // The wish has been carried out as far as it can be. For a suspension, a Job that was starting
  // just then has also had the time to show in `running`.
  bool settled = true;
  // Why a CronJob is not as it was wished, or why Jobs cannot be seen, as a clause.
  std::string obstacle;

  bool operator==(const ObservedJobs&) const = default;
};

// Observes one namespace's Jobs, and suspends and resumes its CronJobs. It decides nothing, and
// lives on the control loop. Destroying it leaves the CronJobs as they are.
class JobControl : public Observable<ObservedJobs> {
 public:
  enum class Wish : uint8_t {
    none,       // Nothing is written. So it is at first, and while peers may disagree.
    suspended,  // All that are not left out, and any that is made later.
    resumed,    // Those that rouse or a peer has suspended. No run that they missed is made up for.
  };

  virtual ~JobControl() = default;

  // It holds until the next call. On return, observed().settled is about this wish.
  virtual void wish(Wish wish) = 0;
};

}  // namespace rouse::activator
