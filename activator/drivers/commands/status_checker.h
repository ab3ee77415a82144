#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/probe/tcp_probe.h"
#include "base/log/log.h"
#include "base/net/resolver.h"
#include "base/process/child.h"
#include "base/text/secrets.h"
#include "config/model/driver.h"

namespace rouse::activator {

// Finds out, by the endpoint and the `status` command, whether what commands start is running.
// Each question replaces the last. Its answer comes from the loop, and may ask the next.
class StatusChecker : NonCopyable {
 public:
  enum class Verdict : uint8_t { running, stopped, unknown };

  StatusChecker(Loop& loop, const Log& log, const config::Commands& settings);

  // Updates addresses() and unresolved().
  void resolve(std::function<void()> on_done);
  // Whether the endpoint accepts connections, at its known addresses or else at fresh ones.
  void tcp_probe(std::function<void(bool accepts)> on_answer);
  // Unknown if there is no such command, if it cannot be run, or if it takes longer than its
  // `timeout` or than `limit`.
  void ask_status(std::function<void(Verdict)> on_answer, Duration limit = never);
  // By `status`, or by the endpoint if that gives no answer.
  void find_backend(std::function<void(bool running)> on_answer, Duration status_limit = never);
  // Drops the question.
  void cancel();
  // Also drops the addresses, which may soon be another's.
  void forget();
  void assume(std::vector<SocketAddress> addresses) { found_.addresses = std::move(addresses); }

  [[nodiscard]] const std::vector<SocketAddress>& addresses() const { return found_.addresses; }
  // Whether the last TCP probe was turned away, rather than lost or left unanswered.
  [[nodiscard]] bool refused() const { return refused_; }
  // Why the last lookup failed, or empty.
  [[nodiscard]] const std::string& unresolved() const { return found_.error; }

 private:
  void answer_in(Duration wait, std::function<void()> answer);
  void probe_known(const std::function<void(bool)>& on_answer);
  [[nodiscard]] Verdict judge(const Child::Result& result, const SecretFilter& secrets) const;

  Loop& loop_;
  const Log& log_;
  const config::Commands& settings_;
  Lookup::Answer found_;
  std::optional<Lookup> lookup_;
  std::list<TcpProbe> tcp_probes_;
  bool refused_ = false;
  std::optional<Child> status_;
  std::function<void()> timed_answer_;
  Timer timer_;
};

}  // namespace rouse::activator
