#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "activator/gate/ticket.h"
#include "base/event/deferred_delete.h"
#include "base/memory/pooled.h"
#include "proxy/exchange/waiting_page.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/stream.h"
#include "proxy/http/websocket_frames.h"
#include "proxy/routing/router.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy {

class WorkerContext;

// One request, from its head to its one end: routed, held if need be, and forwarded, with the two
// directions moving at once and each pacing its source.
class Exchange final : public Pooled,
                       public DeferredDeletable,
                       public RequestHandler,
                       activator::Ticket::Holder {
 public:
  Exchange(WorkerContext& context, StreamPtr client, const ClientInfo& client_info);

  // Ends it as if its time had run out.
  void expire();
  // Ends it if it is a stream that nothing should wait for.
  void dismiss_if_quiet();
  // Ends it if, since an earlier call, its client has kept it waiting for too long.
  void end_if_client_is_slow(const config::Timeouts& timeouts);

 private:
  enum class Request : uint8_t { held, connecting, sending };
  enum class Response : uint8_t { awaited, interim, streaming, ended };

  // A WebSocket that a quiet rule has matched.
  struct QuietSocket {
    FrameScanner from_client;
    FrameScanner from_backend;
  };

  // Passes the backend's callbacks on, under names that tell them from the client's.
  class BackendSide final : public StreamHandler {
   public:
    explicit BackendSide(Exchange& exchange) : exchange_(exchange) {}
    void on_head(Head&& head) override { exchange_.on_response_head(std::move(head)); }
    void on_data(std::string_view data) override { exchange_.on_response_data(data); }
    void on_end(Fields&& trailers) override { exchange_.on_response_end(std::move(trailers)); }
    Socket* splice_sink() override { return exchange_.client_->splice_sink(); }
    void on_data_spliced(size_t bytes) override { exchange_.after_response_data(bytes); }
    void on_writable() override { exchange_.on_backend_writable(); }
    void on_reset(ResetReason loss, std::string_view cause) override {
      exchange_.on_backend_reset(loss, cause);
    }

   private:
    Exchange& exchange_;
  };

  // From the client.
  void on_head(Head&& head) override;
  void on_data(std::string_view data) override;
  Socket* splice_sink() override;
  void on_data_spliced(size_t bytes) override;
  void on_end(Fields&& trailers) override;
  void on_writable() override;
  void on_reset(ResetReason loss, std::string_view cause) override;
  void on_hangup() override;
  void on_invalid(unsigned status, std::string_view cause) override;

  // From the activator.
  void on_admitted(activator::Backend& backend) override;
  void on_refused(activator::Refusal refusal, Duration retry_after) override;
  void on_dismissed() override;

  // From the backend.
  void on_response_head(Head&& head);
  void on_response_data(std::string_view data);
  void after_response_data(size_t bytes);
  void on_response_end(Fields&& trailers);
  void on_backend_writable();
  void on_backend_reset(ResetReason loss, std::string_view cause);

  void ask_for_backend();
  void send_request();
  void send_kept_body();
  void forget_body();
  void restart_timer();
  void on_timeout();
  [[nodiscard]] Duration timeout() const;
  [[nodiscard]] Duration time_left() const;
  [[nodiscard]] bool may_send_body() const;
  [[nodiscard]] bool awaits_upload() const;
  [[nodiscard]] bool awaits_reader() const { return status_ != 0 && client_->full(); }
  [[nodiscard]] BackendPool::Reuse reuse() const;
  [[nodiscard]] bool may_repeat(ResetReason loss) const;
  [[nodiscard]] std::string_view path_as_sent() const {
    return original_path_.empty() ? request_.path() : original_path_;
  }
  [[nodiscard]] const config::Service& service() const { return gate_->settings(); }

  // These are in exchange_asleep.cpp.
  void answer_asleep();
  void open_quiet_socket();
  void scan_client_frames(std::string_view data);
  std::string_view scan_backend_frames(std::string_view data);
  void close_quiet_socket();
  void offer_page();
  void show_failure();
  void show(Reason reason, LocalResponse page);

  void fail(Reason reason) { answer({.reason = reason}); }
  void fail_slow_client();
  void answer(const LocalReply& answer);
  void record(Reason reason);
  void finish(Reason reason);

  WorkerContext& context_;
  const ClientInfo& client_info_;
  Instant arrival_;
  Timer timer_;
  activator::Gate* gate_ = nullptr;  // Of its service, if it has one.
  // A stream to a backend must go before the ticket that keeps its pool alive.
  std::optional<activator::Ticket> ticket_;
  BackendSide backend_side_{*this};
  StreamPtr client_;
  StreamPtr backend_;
  std::optional<SocketAddress> backend_address_;

  Head request_;
  Text original_path_;  // If the request no longer has it.
  std::optional<Duration> grpc_timeout_;
  // It outlasts a change of the settings, as a request stays what it was when it came.
  std::shared_ptr<const config::Quiet> quiet_rule_;
  std::unique_ptr<QuietSocket> quiet_socket_;
  // The body so far, for as long as the request might have to be sent again.
  Buffer body_;
  Fields trailers_;
  uint64_t bytes_in_ = 0;
  uint64_t bytes_out_ = 0;
  // When end_if_client_is_slow() last saw progress, and the bytes until then.
  Instant progress_at_ = end_of_time;
  uint64_t progress_bytes_ = 0;
  unsigned status_ = 0;
  unsigned interim_responses_ = 0;
  unsigned turned_away_ = 0;  // How often a backend did not take the request.
  Request request_state_ = Request::held;
  Response response_state_ = Response::awaited;
  PageLoad page_load_ = PageLoad::none;
  bool request_ended_ = false;
  bool body_is_whole_ = true;
  bool was_held_ = false;
  bool repeated_ = false;
  bool client_hung_up_ = false;
  bool dismissed_ = false;  // It is quiet, and has a moment left to end its response or its frame.
};

}  // namespace rouse::proxy
