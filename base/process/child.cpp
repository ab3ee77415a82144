#include "base/process/child.h"

#include <array>
#include <csignal>
#include <utility>

namespace rouse {
namespace {

auto collect_into(std::string& text) {
  return
      [&text](std::string_view data) { text += data.substr(0, Child::output_limit - text.size()); };
}

}  // namespace

Child::Child(Loop& loop, const Invocation& invocation, std::function<void(Result)> on_exit)
    : on_exit_(std::move(on_exit)),
      output_(loop, collect_into(result_.output)),
      errors_(loop, collect_into(result_.errors)),
      process_(loop, invocation,
               std::array{Spawned::dev_null, output_.take_write_end().get(),
                          errors_.take_write_end().get()},
               [this](ExitStatus status) { finish(status); }) {}

Child::~Child() {
  if (process_.running()) {
    process_.signal_group(SIGKILL);
  }
}

void Child::finish(ExitStatus status) {
  output_.catch_up();
  errors_.catch_up();
  result_.status = status;
  std::exchange(on_exit_, nullptr)(std::exchange(result_, {}));
}

}  // namespace rouse
