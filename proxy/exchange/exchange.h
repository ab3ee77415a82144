#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/event/deferred_delete.h"
#include "base/memory/pooled.h"
#include "config/model/limits.h"
#include "proxy/exchange/admission.h"
#include "proxy/exchange/deadlines.h"
#include "proxy/exchange/dispatcher.h"
#include "proxy/exchange/idle_stream.h"
#include "proxy/exchange/model_router.h"
#include "proxy/exchange/websocket.h"
#include "proxy/upstream/upstream.h"

namespace rouse::proxy {

class WorkerContext;

// One request, from its head to its one end. It leads the request through its Dispatcher, its
// Admission and its Upstream, and then relays both directions at once, each pacing its source.
class Exchange final : public Pooled,
                       public DeferredDeletable,
                       public RequestHandler,
                       ModelRouter::Handler,
                       Dispatcher::Handler,
                       Admission::Handler,
                       Upstream::Handler {
 public:
  Exchange(WorkerContext& context, StreamPtr client, ClientInfo& connection);

  // The time for a drain has run out.
  void expire() { time_out(Cut::drain); }
  // Ends it if it is a stream that nothing should wait for.
  void dismiss_if_idle();
  // Ends it if, since an earlier call, its client has kept it waiting for too long.
  void end_if_client_is_slow(const config::Timeouts& timeouts);

 private:
  enum class Response : uint8_t {
    awaited,
    streaming,
    ended,     // The backend has sent all of it, and is still being sent the upload.
    flushing,  // The backend is done with, and the client has yet to take the rest.
  };

  // RequestHandler
  void on_head(Head&& head) override;
  void on_data(std::string_view data) override;
  Socket* splice_sink() override;
  void on_data_spliced(size_t bytes) override;
  void on_end(Fields&& trailers) override;
  void on_writable() override;
  void on_reset(ResetReason reason, std::string_view cause) override;
  void on_hangup() override;
  void on_invalid(unsigned status, std::string_view cause) override;
  [[nodiscard]] size_t buffered_bytes() const override;
  [[nodiscard]] bool is_held() const override { return admission_.is_held(); }

  // ModelRouter::Handler
  void on_routed(const Router::Match& match, FilterRun* screened) override;
  void on_rest_due() override;

  // Dispatcher::Handler
  void on_dispatched(activator::Gate* gate) override;
  void on_body_wanted() override { client_->resume(); }
  void on_route_timeout(Cut cut) override { time_out(cut); }

  // Admission::Handler
  void on_admitted(activator::Ticket& ticket, activator::Backend& backend) override;
  void on_refused(LocalReply reply) override { end_with(std::move(reply)); }
  void on_dismissed() override;

  // Upstream::Handler
  void on_backend_writable() override;
  void on_response_head(Head&& head) override;
  void on_response_data(std::string_view data) override;
  void on_response_spliced(size_t bytes) override;
  void on_response_end(Fields&& trailers) override;
  Stream* response_sink() override { return client_.get(); }
  void on_retry() override;
  void on_backend_failure(LocalReply reply, std::string_view cause) override;

  void ask_for_backend();
  [[nodiscard]] size_t bytes_to_hold() const;
  void hold_data(std::string_view data);
  void complete_response_head(Head& head);
  void filter_response(Head& head);
  bool holds_back(std::string_view data);
  void release_message(bool resumed);
  [[nodiscard]] bool holds_message() const { return websocket_ && websocket_->held(); }
  void close_websocket();
  void flush_response();
  void discard_response();

  [[nodiscard]] config::ServiceTimeouts allowed_silences() const;
  void restart_silence();
  void on_deadline();
  void time_out(std::optional<Cut> cut);
  void fail_slow_client(Cut cut);
  [[nodiscard]] bool awaits_upload() const;
  [[nodiscard]] bool awaits_reader() const;
  [[nodiscard]] bool dismissed() const { return deadlines_.running() == Deadline::dismissal; }
  [[nodiscard]] bool is_open_tunnel() const { return request_.record.status == 101; }

  void end_with(LocalReply reply);
  void finish(Reason reason);

  WorkerContext& context_;
  Request request_;
  RequestBody body_;
  Deadlines deadlines_;
  TrickleCheck trickle_;
  std::unique_ptr<ModelRouter> models_;     // Null unless its path has models.
  std::unique_ptr<Dispatcher> dispatcher_;  // Null if its route has no options.
  // Of its service, once it has one. Only a ticket keeps it valid past the present callback.
  activator::Gate* gate_ = nullptr;
  // A stream to a backend must go before the ticket that keeps its pool alive.
  Admission admission_;
  Upstream upstream_;
  StreamPtr client_;
  std::unique_ptr<WebSocket> websocket_;
  unsigned interim_responses_ = 0;
  Response response_ = Response::awaited;
  IdleStream idle_;
  bool client_hung_up_ = false;
  bool encoded_ = false;  // The client's stream is an EncodingStream, and counts the bytes itself.
};

}  // namespace rouse::proxy
