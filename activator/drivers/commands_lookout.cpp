#include "activator/drivers/commands_lookout.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "activator/drivers/local_command.h"
#include "base/net/shortage.h"
#include "base/text/text.h"

namespace rouse::activator {
namespace {

// Long enough for one lost SYN.
constexpr Duration knock_patience = 1500ms;
constexpr Duration knock_retry = 250ms;

}  // namespace

Lookout::Lookout(Loop& loop, const Log& log, const config::Commands& settings)
    : loop_(loop), log_(log), settings_(settings), timer_(loop, [this] {
        const auto answer = std::exchange(timed_answer_, nullptr);
        cancel();
        answer();
      }) {}

void Lookout::resolve(std::function<void()> on_done) {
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

void Lookout::knock(std::function<void(bool)> on_answer) {
  knock_at_known([this, on_answer = std::move(on_answer)](bool accepts) {
    if (accepts) {
      on_answer(true);
      return;
    }
    resolve([this, on_answer, tried = addresses()] {
      addresses() == tried ? on_answer(false) : knock_at_known(on_answer);
    });
  });
}

void Lookout::knock_at_known(const std::function<void(bool)>& on_answer) {
  cancel();
  const auto review = [this, on_answer] {
    const bool ended = std::ranges::count(knocks_, EINPROGRESS, &Knock::result) == 0;
    refused_ = ended && std::ranges::count(knocks_, ECONNREFUSED, &Knock::result) > 0;
    const bool accepts = std::ranges::count(knocks_, 0, &Knock::result) > 0;
    if (accepts || ended) {
      answer_in(0s, [on_answer, accepts] { on_answer(accepts); });
    }
  };
  // On this machine only a listener with a full queue is silent.
  bool swamped = false;
  for (const SocketAddress& address : addresses()) {
    if (Knock& knock = knocks_.emplace_back(address); knock.result() == EINPROGRESS) {
      swamped = swamped || address.ip.is_loopback();
      knock.await(loop_, [review](int /*result*/) { review(); });
    } else if (is_shortage(knock.result(), address.ip.is_v4())) {
      knocks_.clear();
      answer_in(knock_retry, [this, on_answer] { knock_at_known(on_answer); });
      return;
    }
  }
  answer_in(knock_patience, [on_answer, swamped] { on_answer(swamped); });
  review();
}

void Lookout::ask_status(std::function<void(Verdict)> on_answer) {
  cancel();
  const auto shrug = [on_answer] { on_answer(Verdict::unknown); };
  if (!settings_.status) {
    answer_in(0s, shrug);
    return;
  }
  try {
    status_.emplace(loop_, invocation_of(*settings_.status, settings_, settings_.endpoint.port),
                    [this, on_answer = std::move(on_answer)](const Child::Result& result) {
                      cancel();
                      on_answer(judge(result));
                    });
    answer_in(settings_.timeout, [this, shrug] {
      log_.warn("commands.status was still running after {}, and was ended",
                describe(settings_.timeout));
      shrug();
    });
  } catch (const std::system_error& error) {
    log_.warn("commands.status: {}", error.what());
    answer_in(0s, shrug);
  }
}

Lookout::Verdict Lookout::judge(const Child::Result& result) const {
  const ExitStatus status = result.status;
  const std::string_view said = trim(result.errors.empty() ? result.output : result.errors);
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

void Lookout::forget() {
  cancel();
  found_ = {};
}

void Lookout::cancel() {
  timer_.stop();
  lookup_.reset();
  knocks_.clear();
  status_.reset();
}

void Lookout::answer_in(Duration wait, std::function<void()> answer) {
  timed_answer_ = std::move(answer);
  wait == 0s ? timer_.start_soon() : timer_.start(wait);
}

}  // namespace rouse::activator
