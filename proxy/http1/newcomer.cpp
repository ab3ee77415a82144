#include "proxy/http1/newcomer.h"

#include <array>

namespace rouse::proxy::http1 {
namespace {

// What was closed for one newcomer may have let in another that was not yet overdue, so it asks
// again. But a long poll is overdue too, and each time costs a connection.
constexpr auto reminders = std::to_array<Duration>({200ms, 250ms, 500ms});

}  // namespace

Newcomer::Newcomer(Clock& clock, BlockedBackends& backends, BlockedBackends::Line& line,
                   Duration overdue_after)
    : backends_(backends), line_(line), timer_(clock, [this] { on_overdue(); }) {
  timer_.start(overdue_after);
}

Newcomer::~Newcomer() {
  if (times_joined_ > 0) {
    line_.leave();
  }
}

void Newcomer::on_overdue() {
  if (times_joined_ > 0) {
    line_.leave();
  }
  line_.join();
  backends_.on_join.send();
  if (times_joined_++ < reminders.size()) {
    timer_.start(reminders.at(times_joined_ - 1));
  }
}

}  // namespace rouse::proxy::http1
