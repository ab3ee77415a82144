#include "config/controller/problem_reporter.h"

#include <string>
#include <utility>

#include "base/log/log.h"

namespace rouse::config {

void ProblemReporter::report(Problems problems, Problems unused) {
  tell(std::move(problems), of_problems_);
  unused_ = std::move(unused);
  on_trial_ = on_trial_.shared_with(unused_);
  tell_of_unused(of_unused_.logged.shared_with(unused_));
}

void ProblemReporter::on_timer() { tell_of_unused(std::exchange(on_trial_, {})); }

void ProblemReporter::tell_of_unused(const Problems& proven) {
  tell(proven, of_unused_);
  if (!timer_.running() && proven.size() < unused_.size()) {
    on_trial_ = unused_;
    timer_.start(grace);
  }
}

void ProblemReporter::tell(Problems problems, Told& told) {
  for (const auto& [uid, known] : problems.by_uid()) {
    const kube::Reference& object = known.object;
    for (const Problem& problem : known.problems) {
      if (!told.logged.has(uid, problem)) {
        Log().warn("{} {}{}: {}", object.kind,
                   object.kind == "Namespace" ? "" : object.namespace_name + "/", object.name,
                   problem.message);
      }
      if (leading_ && !told.recorded.has(uid, problem)) {
        events_.record(
            object,
            {.warning = true, .reason = std::string(problem.reason), .message = problem.message});
      }
    }
  }
  if (leading_) {
    told.recorded = problems;
  }
  told.logged = std::move(problems);
}

}  // namespace rouse::config
