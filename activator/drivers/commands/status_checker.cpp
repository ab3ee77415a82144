#include "activator/drivers/commands/status_checker.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/net/shortage.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/rules/variables.h"

namespace rouse::activator {
namespace {

// Long enough for one lost SYN.
constexpr Duration tcp_probe_timeout = 1500ms;
constexpr Duration tcp_probe_retry = 250ms;

}  // namespace

StatusChecker::StatusChecker(Loop& loop, const Log& log, const config::Commands& settings)
    : loop_(loop), log_(log), settings_(settings), timer_(loop, [this] {
        const auto answer = std::exchange(timed_answer_, nullptr);
        cancel();
        answer();
      }) {}

void StatusChecker::resolve(std::function<void()> on_done) {
  cancel();
  lookup_.emplace(loop_, settings_.endpoint,
                  [this, on_done = std::move(on_done)](Lookup::Answer answer) {
                    found_.error = std::move(answer.error);
                    if (!answer.addresses.empty()) {
                      found_.addresses = std::move(answer.addresses);
                    }
                    on_done();
                  });
}

void StatusChecker::tcp_probe(std::function<void(bool)> on_answer) {
  probe_known([this, on_answer = std::move(on_answer)](bool accepts) {
    if (accepts) {
      on_answer(true);
      return;
    }
    resolve([this, on_answer, tried = addresses()] {
      addresses() == tried ? on_answer(false) : probe_known(on_answer);
    });
  });
}

void StatusChecker::probe_known(const std::function<void(bool)>& on_answer) {
  cancel();
  const auto review = [this, on_answer] {
    const bool ended = std::ranges::count(tcp_probes_, EINPROGRESS, &TcpProbe::result) == 0;
    refused_ = ended && std::ranges::count(tcp_probes_, ECONNREFUSED, &TcpProbe::result) > 0;
    const bool accepts = std::ranges::count(tcp_probes_, 0, &TcpProbe::result) > 0;
    if (accepts || ended) {
      answer_in(0s, [on_answer, accepts] { on_answer(accepts); });
    }
  };
  // On this machine only a listener with a full queue is silent.
  bool swamped = false;
  for (const SocketAddress& address : addresses()) {
    if (TcpProbe& tcp_probe = tcp_probes_.emplace_back(address);
        tcp_probe.result() == EINPROGRESS) {
      swamped = swamped || address.ip.is_loopback();
      tcp_probe.await(loop_, [review](int /*result*/) { review(); });
    } else if (is_shortage(tcp_probe.result(), address.ip.is_v4())) {
      tcp_probes_.clear();
      answer_in(tcp_probe_retry, [this, on_answer] { probe_known(on_answer); });
      return;
    }
  }
  answer_in(tcp_probe_timeout, [on_answer, swamped] { on_answer(swamped); });
  review();
}

void StatusChecker::ask_status(std::function<void(Verdict)> on_answer, Duration limit) {
  cancel();
  const auto shrug = [on_answer] { on_answer(Verdict::unknown); };
  if (!settings_.status) {
    answer_in(0s, shrug);
    return;
  }
  try {
    const Invocation command = invocation_of(*settings_.status, settings_, settings_.endpoint.port);
    status_.emplace(loop_, command,
                    [this, secrets = command.secret_filter(),
                     on_answer = std::move(on_answer)](const Child::Result& result) {
                      cancel();
                      on_answer(judge(result, secrets));
                    });
    limit = std::min(limit, settings_.timeout);
    answer_in(limit, [this, shrug, limit] {
      log_.warn("commands.status was still running after {}, and was ended", describe(limit));
      shrug();
    });
  } catch (const std::system_error& error) {
    log_.warn("commands.status: {}", error.what());
    answer_in(0s, shrug);
  }
}

StatusChecker::Verdict StatusChecker::judge(const Child::Result& result,
                                            const SecretFilter& secrets) const {
  const ExitStatus status = result.status;
  const std::string said =
      secrets.hide(trim(result.errors.empty() ? result.output : result.errors));
  const std::string account = fmt::format("commands.status {}{}{}", status.text(),
                                          said.empty() ? "" : ": ", said.substr(0, 1000));
  // These two are a shell's codes for a command that it could not run.
  if (status.signal != 0 || status.code == 126 || status.code == 127) {
    log_.warn("{}", account);
    return Verdict::unknown;
  }
  log_.debug("{}", account);
  return status.success() ? Verdict::running : Verdict::stopped;
}

void StatusChecker::find_backend(std::function<void(bool)> on_answer, Duration status_limit) {
  ask_status(
      [this, on_answer = std::move(on_answer)](Verdict verdict) {
        verdict == Verdict::unknown ? tcp_probe(on_answer) : on_answer(verdict == Verdict::running);
      },
      status_limit);
}

void StatusChecker::forget() {
  cancel();
  found_ = {};
}

void StatusChecker::cancel() {
  timer_.stop();
  lookup_.reset();
  tcp_probes_.clear();
  status_.reset();
}

void StatusChecker::answer_in(Duration wait, std::function<void()> answer) {
  timed_answer_ = std::move(answer);
  wait == 0s ? timer_.start_soon() : timer_.start(wait);
}

}  // namespace rouse::activator
