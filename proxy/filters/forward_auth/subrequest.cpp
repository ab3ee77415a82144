#include "proxy/filters/forward_auth/subrequest.h"

#include <utility>

#include "base/event/loop.h"

namespace rouse::proxy {

// It is trusted so that the forwarding headers of the question stay, which are all rouse's own.
AuthSubrequest::AuthSubrequest(WorkerLocals& worker, const Request& original,
                               std::string_view service, Head question, bool https,
                               Duration timeout, OnDone on_done)
    : AuthCall(worker.loop(), timeout, std::move(on_done)),
      guarded_{.path = original.canonical_path(), .service = service},
      client_{.listener = original.connection.listener,
              .ip = original.client,
              .text = original.client.text(),
              .trusted = true,
              .member = original.connection.member,
              .secure = https || original.connection.secure,
              .certificate = original.connection.certificate,
              .guarded = &guarded_,
              .admitted_at = original.connection.admitted_at},
      handler_(&worker.acceptor().accept(StreamPtr(this), client_)) {
  question.fields.remove(FieldKind::forwarded_for);  // The router adds the client.
  handler_->on_head(std::move(question));
  if (handler_ != nullptr) {
    handler_->on_end({});
  }
  was_held_ = handler_ != nullptr && handler_->is_held();
}

void AuthSubrequest::hang_up() {
  if (handler_ != nullptr) {
    handler_->on_reset(ResetReason::cancelled, "");
  }
}

// A wake is not the auth service's silence, and hold.timeout bounds it.
bool AuthSubrequest::gets_more_time() {
  const bool held = handler_->is_held();
  return std::exchange(was_held_, held) || held;
}

void AuthSubrequest::send_head(const Head& head) {
  take_head({.status = head.status, .fields = head.fields.copy()});
}

void AuthSubrequest::close() {
  handler_ = nullptr;
  fail("its answer was cut short");
}

}  // namespace rouse::proxy
