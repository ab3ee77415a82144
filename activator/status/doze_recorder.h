#pragma once

#include <optional>
#include <string>

#include "activator/drivers/scale_target.h"
#include "activator/status/status.h"
#include "base/log/log.h"

namespace rouse::activator {

// Counts a workload's dozes and resumes, and tells of them in the log. Each gives what the
// workload's platform should record.
class DozeRecorder {
 public:
  Event paused(const Log& log, const std::string& cause);
  Event not_paused(const Log& log, const std::string& fault, Duration wait);
  // A resume is timed from the first of these calls. That of a pause which failed has none.
  void wanted(std::string cause, Instant now);
  void unwanted() { resume_.reset(); }
  std::optional<Event> resumed(const Log& log, Instant now);
  Event not_resumed(const Log& log, const std::string& fault);
  // Logs what paging out has come to, once for each doze.
  void sync(const Log& log, const ObservedScale& observed);

  void add_to(DozeStatus& status) const;

 private:
  struct OpenResume {
    Instant began;
    std::string cause;
  };

  std::optional<OpenResume> resume_;
  DozeTally tally_;
  std::string pause_fault_;
  std::string resume_fault_;
  std::optional<PagedOut> paged_out_;
  std::string logged_why_none_;
};

}  // namespace rouse::activator
