#include "activator/probe/ready_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/text/printable.h"
#include "base/text/secrets.h"
#include "base/text/text.h"

namespace rouse::activator {
namespace {

std::string last_words(const Child::Result& result, const SecretFilter& secrets) {
  constexpr size_t longest = 200;
  const std::string_view errors = trim(result.errors);
  const std::string_view text = errors.empty() ? trim(result.output) : errors;
  return printable(secrets.hide(text.substr(text.find_last_of("\r\n") + 1)).substr(0, longest));
}

}  // namespace

ReadyCommand::ReadyCommand(Loop& loop, Invocation command, std::function<void()> on_pass)
    : loop_(loop),
      command_(std::move(command)),
      on_pass_(std::move(on_pass)),
      began_(loop.now()),
      next_try_(loop, [this] { run(); }) {
  next_try_.start_soon();
}

void ReadyCommand::run() {
  try {
    child_.emplace(loop_, command_, [this](const Child::Result& result) { take(result); });
  } catch (const std::system_error& error) {
    try_again(fmt::format("ready.command: {}", error.what()));
  }
}

void ReadyCommand::take(const Child::Result& result) {
  if (result.status.success()) {
    std::exchange(on_pass_, nullptr)();
    return;
  }
  const std::string words = last_words(result, command_.secret_filter());
  try_again(
      fmt::format("ready.command {}{}{}", result.status.text(), words.empty() ? "" : ": ", words));
}

// A process costs far more than a request, so the pauses are longer than a probe's.
void ReadyCommand::try_again(std::string result) {
  result_ = std::move(result);
  next_try_.start(std::clamp<Duration>((loop_.now() - began_) / 20, 10ms, 1s));
}

std::string_view before_ready_output(std::string_view sentence) {
  return sentence.substr(0, sentence.find(": ", sentence.find("ready.command ")));
}

}  // namespace rouse::activator
