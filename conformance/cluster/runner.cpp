#include "conformance/cluster/runner.h"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <list>
#include <sstream>
#include <thread>

namespace rouse::conformance {
namespace {

// Cases mostly wait, so this is more than a small machine has cores.
constexpr size_t batches_at_once = 5;
constexpr Duration batch_time_limit = 10min;

Arguments with_flag(Arguments command, const std::string& flag) {
  command.push_back(flag);
  return command;
}

struct RunningBatch {
  RunningBatch(const Arguments& command, const Batch& given)
      : batch(given),
        child(with_flag(command, "--gtest_filter=" + given.filter),
              {{cluster_is_up_variable, "1"}}) {}

  Batch batch;
  Child child;
  Instant deadline = now() + batch_time_limit;
};

// GoogleTest's own line for each case, which has its duration, and what the case has measured.
void print_verdicts(const std::string& output) {
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    const bool is_verdict =
        (line.starts_with("[       OK ]") || line.starts_with("[  SKIPPED ]")) &&
        line.ends_with(" ms)");
    if (is_verdict || line.starts_with("[ MEASURED ]")) {
      std::cout << line << '\n';
    }
  }
}

class BatchPool {
 public:
  explicit BatchPool(Arguments command) : command_(std::move(command)) {}

  // Returns the names of those that failed.
  std::vector<std::string> run_all(std::list<Batch> waiting) {
    while (!waiting.empty() || !running_.empty()) {
      const auto next =
          std::ranges::find_if(waiting, [this](const Batch& batch) { return may_start(batch); });
      if (next != waiting.end()) {
        running_.emplace_back(command_, *next);
        waiting.erase(next);
      } else {
        std::this_thread::sleep_for(50ms);
        running_.remove_if([this](RunningBatch& running) { return report_if_ended(running); });
      }
    }
    return failed_;
  }

 private:
  [[nodiscard]] bool may_start(const Batch& batch) const {
    return running_.size() < batches_at_once && std::ranges::all_of(
                                                    running_,
                                                    [&batch](const RunningBatch& running) {
                                                      return batch.may_run_beside(running.batch);
                                                    });
  }

  bool report_if_ended(RunningBatch& running) {
    if (running.child.running()) {
      if (now() > running.deadline) {
        running.child.signal(SIGKILL);
      }
      return false;
    }
    if (const int status = running.child.wait(); status == 0) {
      print_verdicts(running.child.output());
    } else {
      std::cout << running.child.output() << running.child.errors() << running.batch.name
                << (now() > running.deadline ? " ran out of time, and" : "")
                << " ended with status " << status << "\n\n";
      failed_.push_back(running.batch.name);
    }
    std::cout << std::flush;
    return true;
  }

  Arguments command_;
  std::list<RunningBatch> running_;
  std::vector<std::string> failed_;
};

}  // namespace

std::vector<std::string> selected_cases(const Arguments& command) {
  std::istringstream lines(run(with_flag(command, "--gtest_list_tests")).output);
  std::vector<std::string> cases;
  std::string suite;
  for (std::string line; std::getline(lines, line);) {
    std::string word;
    std::istringstream(line) >> word;
    if (line.starts_with(' ')) {
      cases.push_back(suite + word);
    } else {
      suite = word;
    }
  }
  return cases;
}

bool run_batches(const Arguments& command, const std::vector<Batch>& batches) {
  const Instant start = now();
  const std::vector<std::string> failed =
      BatchPool(command).run_all({batches.begin(), batches.end()});
  std::cout << batches.size() - failed.size() << " of " << batches.size() << " batches passed in "
            << (now() - start) / 1s << " s\n";
  for (const std::string& name : failed) {
    std::cout << "[  FAILED  ] " << name << '\n';
  }
  return failed.empty();
}

}  // namespace rouse::conformance
