#pragma once

#include <memory>
#include <optional>

#include "activator/gate/ticket.h"
#include "config/model/quiet.h"
#include "proxy/exchange/deadlines.h"
#include "proxy/exchange/waiting_page.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"

namespace rouse::proxy {

// A request's dealings with its service: the ticket, quiet rules and the waiting page. The wake
// starts here.
class Admission final : activator::Ticket::Holder, NonCopyable {
 public:
  // Any callback may release() it.
  class Handler {
   public:
    virtual void on_admitted(activator::Ticket& ticket, activator::Backend& backend) = 0;
    // The handler must release() it.
    virtual void on_refused(LocalReply reply) = 0;
    // The request is quiet, and its backend is about to be stopped.
    virtual void on_dismissed() = 0;

   protected:
    ~Handler() = default;
  };

  Admission(Request& request, Deadlines& deadlines, Handler& handler)
      : request_(request), deadlines_(deadlines), handler_(handler) {}

  // Takes a ticket, unless the request is to get this reply in place of a wake. Its time in the
  // queue counts from `since`.
  std::optional<LocalReply> begin(activator::Gate& gate, Instant since);
  // As in Ticket.
  void enter(size_t bytes, bool keeps_connection, const activator::Preference& preference);
  void grow(size_t bytes);
  void free_slot() { ticket_->free_slot(); }
  void release() { ticket_.reset(); }

  // Its Deadline::waiting_page has come.
  void offer_page();
  // What a quiet request gets without a backend.
  [[nodiscard]] LocalReply asleep_reply() const;

  // A quiet rule has matched a WebSocket: it has opened, or its client has sent a message.
  void on_websocket_open();
  void on_websocket_message();

  // Whether a quiet rule has matched, and whether that keeps the request from counting at all.
  [[nodiscard]] bool has_quiet_rule() const { return quiet_rule_ != nullptr; }
  [[nodiscard]] bool always_quiet() const {
    return quiet_rule_ && quiet_rule_->websocket != config::Quiet::WebSocket::idle;
  }
  [[nodiscard]] bool quiet_now() const { return ticket_ && ticket_->quiet(); }
  [[nodiscard]] bool parked() const { return ticket_ && ticket_->parked(); }
  [[nodiscard]] bool is_held() const { return ticket_ && ticket_->held(); }
  [[nodiscard]] bool was_held() const { return was_held_; }
  [[nodiscard]] bool waited_for_wake() const { return ticket_->waited_for_wake(); }
  [[nodiscard]] Duration time_held() const { return ticket_ ? ticket_->time_held() : Duration{}; }

 private:
  void on_admitted(activator::Backend& backend) override;
  void on_refused(activator::Refusal refusal, Duration retry_after) override;
  void on_dismissed() override { handler_.on_dismissed(); }
  [[nodiscard]] std::optional<activator::Visit> visit() const override;

  [[nodiscard]] LocalReply reply_to(activator::Refusal refusal, Duration retry_after) const;
  [[nodiscard]] LocalReply failure_reply(const activator::Gate& gate) const;

  Request& request_;
  Deadlines& deadlines_;
  Handler& handler_;
  std::optional<activator::Ticket> ticket_;
  // It outlasts a change of the settings, as a request stays what it was when it came.
  std::shared_ptr<const config::Quiet> quiet_rule_;
  PageLoad page_load_ = PageLoad::none;
  bool was_held_ = false;
};

}  // namespace rouse::proxy
