#include "proxy/http1/pool.h"

#include <algorithm>

#include "proxy/http1/backend_connection.h"

namespace rouse::proxy::http1 {
namespace {

// Between two of its steps, which a close would make it begin again.
constexpr Duration time_for_a_login = 500ms;

}  // namespace

Pool::Pool(const Dialer& dialer, Access access)
    : dialer_(dialer),
      access_(access),
      host_(dialer.address.text()),
      line_(dialer.context.blocked_backends.line_of(dialer.address)),
      place_(dialer.context.pools.insert(dialer.context.pools.end(), this)) {}

Pool::~Pool() {
  dialer_.context.pools.erase(place_);
  while (!idle_.empty()) {
    idle_.front()->close_lingering();
  }
}

StreamPtr Pool::open(const Head& /*request*/, StreamHandler& handler, Reuse reuse) {
  while (reuse == Reuse::if_still_open && !idle_.empty() && idle_.back()->backend_has_closed()) {
    idle_.back()->close_lingering();
  }
  if (reuse == Reuse::never || idle_.empty()) {
    return dialer_.context.connections.add<BackendConnection>(*this).begin_stream(handler);
  }
  BackendConnection* connection = idle_.back();
  idle_.pop_back();
  return connection->begin_stream(handler);
}

// Reuse counts too, or a greedy client would collect the connections that others have opened.
bool Pool::has_room_beside(size_t sixteenths) {
  const Quota::Party& quota = *dialer_.quota;
  if ((access_ == Access::private_login && !idle_.empty()) ||
      quota.has_room((quota.limit() * sixteenths / 16) + (idle_.empty() ? 1 : 0))) {
    return true;
  }
  if (!idle_.empty()) {
    idle_.front()->close_lingering();
  }
  return false;
}

void Pool::unblock() {
  const auto can_spare = [this](const BackendConnection& connection) {
    return access_ == Access::shared || connection.idle_for() >= time_for_a_login;
  };
  while (!idle_.empty() && can_spare(*idle_.front()) && line_.claim_turn()) {
    idle_.front()->close_lingering();
  }
}

void Pool::add_idle(BackendConnection& connection) {
  idle_.push_back(&connection);
  unblock();
}

void Pool::remove_idle(BackendConnection& connection) {
  idle_.erase(std::ranges::find(idle_, &connection));
}

// The minimum drifts upwards, so that it follows a backend that has become slower.
void Pool::note_response_time(Duration time) {
  quickest_response_ =
      quickest_response_ ? std::min(time, *quickest_response_ * 9 / 8 + 100us) : time;
}

// A backend that is merely slow must not lose a connection for each that it gains.
Duration Pool::overdue_after() const {
  return std::clamp<Duration>(2 * quickest_response_.value_or(0s), 50ms, 500ms);
}

}  // namespace rouse::proxy::http1
