#include "proxy/exchange/admission.h"

#include <array>

#include "config/model/listener.h"
#include "config/model/service.h"
#include "proxy/http/grpc.h"
#include "proxy/routing/quiet_rules.h"

namespace rouse::proxy {
namespace {

PageUrl page_url_of(const Request& request) {
  return {.authority = request.authority_as_sent(), .target = request.target_as_sent()};
}

}  // namespace

std::optional<LocalReply> Admission::begin(activator::Gate& gate, Instant since) {
  const Head& head = request_.head;
  const config::Service& service = gate.settings();
  using Kind = activator::Ticket::Kind;
  request_.grpc_timeout = grpc_timeout(head).value_or(never);
  const Kind kind = request_.connection.member ? Kind::member : Kind::ordinary;
  if (kind == Kind::member && service.tenancy && !service.tenancy->environment.empty()) {
    ticket_.emplace(gate, static_cast<Holder&>(*this), since, kind);
    return std::nullopt;
  }
  if (const config::Quiet* rule =
          request_.is_tunnel() ? nullptr
                               : find_quiet_rule(service.quiet, head, request_.canonical_path())) {
    quiet_rule_ = {gate.snapshot().settings, rule};
  }
  if (!always_quiet()) {
    gate.note_visit(request_.arrival, request_.client, head.method, request_.path_as_sent(),
                    head.fields.find(FieldKind::user_agent).value_or(""));
    // A pod that passes a browser's request on would take the page for the service's answer.
    if (request_.connection.listener->private_port.empty()) {
      page_load_ = page_load_of(head, service);
    }
  }
  // The failure came between the waiting page and its reload, which must not begin another wake.
  if (page_load_ == PageLoad::again && gate.failing()) {
    return failure_reply(gate);
  }
  ticket_.emplace(gate, static_cast<Holder&>(*this), since, always_quiet() ? Kind::quiet : kind);
  return std::nullopt;
}

void Admission::enter(size_t bytes, bool keeps_connection,
                      const activator::Preference& preference) {
  if (page_load_ == PageLoad::none) {
    deadlines_.start_at(Deadline::grpc_timeout, after(request_.arrival, request_.grpc_timeout));
  } else {
    deadlines_.start(Deadline::waiting_page,
                     page_delay(page_load_, ticket_->gate().settings().hold));
  }
  ticket_->prefer(preference);
  ticket_->enter(bytes, keeps_connection);
  was_held_ = was_held_ || is_held();
}

void Admission::grow(size_t bytes) {
  if (ticket_) {
    ticket_->grow(bytes);
  }
}

void Admission::on_admitted(activator::Backend& backend) {
  if (page_load_ != PageLoad::none) {
    deadlines_.stop();
  }
  handler_.on_admitted(*ticket_, backend);
}

void Admission::on_refused(activator::Refusal refusal, Duration retry_after) {
  handler_.on_refused(reply_to(refusal, retry_after));
}

std::optional<activator::Visit> Admission::visit() const {
  const Head& head = request_.head;
  activator::Visit visit;
  visit.assign(request_.arrival, request_.client, head.method, request_.path_as_sent(),
               head.fields.find(FieldKind::user_agent).value_or(""));
  return visit;
}

LocalReply Admission::reply_to(activator::Refusal refusal, Duration retry_after) const {
  using enum activator::Refusal;
  constexpr std::array by_room{Cut::hold_requests, Cut::held_bytes, Cut::connections};
  // A quiet request is refused without a wait.
  const std::optional<Cut> connect = ticket_->quiet() ? std::nullopt : std::optional(Cut::connect);
  switch (refusal) {
    case hold_full:
      return {.reason = Reason::hold_full,
              .retry_after = retry_after,
              .cut = by_room.at(static_cast<size_t>(ticket_->lacked_room()))};
    case hold_timeout:
      return {.reason = Reason::hold_timeout,
              .detail = ticket_->gate().awaits_slot() ? "every backend is at its scale.limit" : "",
              .cut = Cut::hold_timeout};
    case wake_failed:
      return page_load_ != PageLoad::none
                 ? failure_reply(ticket_->gate())
                 : LocalReply{.reason = Reason::wake_failed, .retry_after = retry_after};
    case asleep:
      return asleep_reply();
    case overloaded:
      return {.reason = Reason::overloaded, .retry_after = retry_after, .cut = connect};
    case no_backend:
      break;
  }
  return {.reason = Reason::no_backend, .retry_after = retry_after, .cut = connect};
}

LocalReply Admission::asleep_reply() const {
  if (!ticket_->gate().snapshot().scaled) {
    return {.reason = Reason::no_backend, .retry_after = 1s};
  }
  if (!quiet_rule_ || !request_.head.upgrade.empty()) {
    return {.reason = Reason::asleep};
  }
  LocalReply reply{
      .reason = Reason::asleep, .status = quiet_rule_->status, .body = quiet_rule_->body};
  if (quiet_rule_->content_type) {
    reply.fields.add("Content-Type", *quiet_rule_->content_type);
  }
  return reply;
}

LocalReply Admission::failure_reply(const activator::Gate& gate) const {
  return {.reason = Reason::wake_failed,
          .page = failure_page(request_.head, page_url_of(request_), gate.snapshot(),
                               gate.worker().now())};
}

void Admission::offer_page() {
  const activator::Gate& gate = ticket_->gate();
  const config::Hold& hold = gate.settings().hold;
  if (gate.awaits_wake() && hold.page.shown) {
    handler_.on_refused({.reason = Reason::waking,
                         .page = waiting_page(request_.head, page_url_of(request_), gate.snapshot(),
                                              gate.worker().now())});
  } else {
    deadlines_.start(Deadline::waiting_page,
                     page_delay(PageLoad::first, hold));  // Its backends may yet go.
  }
}

void Admission::on_websocket_open() {
  if (!ticket_->quiet()) {
    ticket_->fall_quiet();
  }
}

void Admission::on_websocket_message() {
  if (!always_quiet()) {
    ticket_->note_use();
  }
}

}  // namespace rouse::proxy
