#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "activator/callers/directory.h"
#include "activator/gate/caller_check.h"
#include "base/non_copyable.h"

namespace rouse::activator::callers {

// The control loop writes it, and the workers ask it about each new connection.
class SharedDirectory final : public CallerCheck, NonCopyable {
 public:
  using OnRefusal =
      std::function<void(std::string_view port, const Ip& caller, std::string_view reason)>;

  [[nodiscard]] Verdict judge(std::string_view private_port, uint16_t number,
                              const Ip& caller) const override {
    const std::scoped_lock lock(mutex_);
    if (verdicts_.size() >= most_verdicts) {
      verdicts_.clear();
    }
    const auto [known, is_new] = verdicts_.try_emplace({caller, number, std::string(private_port)});
    if (is_new) {
      known->second = directory_.judge(private_port, number, caller);
    }
    return known->second;
  }
  [[nodiscard]] bool intercepts(const Ip& address) const override {
    const std::scoped_lock lock(mutex_);
    return directory_.intercepts(address);
  }
  void note_refusal(std::string_view private_port, const Ip& caller,
                    std::string_view reason) override {
    const std::scoped_lock lock(refusal_mutex_);
    if (on_refusal_) {
      on_refusal_(private_port, caller, reason);
    }
  }

  // The rest is for the control loop.

  [[nodiscard]] const Directory& read() const { return directory_; }
  void change(const std::function<void(Directory&)>& edit) {
    const std::scoped_lock lock(mutex_);
    edit(directory_);
    verdicts_.clear();
  }
  // It comes on any thread, but on one at a time.
  void when_refused(OnRefusal callback) {
    const std::scoped_lock lock(refusal_mutex_);
    on_refusal_ = std::move(callback);
  }

 private:
  static constexpr size_t most_verdicts = 4096;

  mutable std::mutex mutex_;
  Directory directory_;
  // Since the last change, so that one tenant's long policies do not make the others wait.
  mutable std::map<std::tuple<Ip, uint16_t, std::string>, Verdict> verdicts_;
  std::mutex refusal_mutex_;
  OnRefusal on_refusal_;
};

}  // namespace rouse::activator::callers
