#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "activator/gate/ticket.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"
#include "proxy/upstream/login.h"
#include "proxy/upstream/request_body.h"
#include "proxy/upstream/upstream_context.h"

namespace rouse::proxy {

// A request's attempts on backends. It finds each a connection, sends what there is of the request,
// tells the ticket how the backend did, and decides whether another attempt is safe.
class Upstream final : StreamHandler, NonCopyable {
 public:
  // Any callback may close() it.
  class Handler {
   public:
    // The head has been sent, or more of the body may be.
    virtual void on_backend_writable() = 0;
    virtual void on_response_head(Head&& head) = 0;
    virtual void on_response_data(std::string_view data) = 0;
    virtual void on_response_spliced(size_t bytes) = 0;
    virtual void on_response_end(Fields&& trailers) = 0;
    // Null if the response is thrown away.
    virtual Stream* response_sink() = 0;
    // The attempt has ended, and the request needs a backend again.
    virtual void on_retry() = 0;
    // There will be no other attempt. `cause` is for rouse's own log.
    virtual void on_backend_failure(LocalReply reply, std::string_view cause) = 0;

   protected:
    ~Handler() = default;
  };

  Upstream(UpstreamContext& context, Request& request, RequestBody& body, Handler& handler)
      : context_(context), request_(request), body_(body), handler_(handler) {}

  // What the next attempt asks of the gate's choice.
  activator::Preference preference(const activator::Gate& gate);
  // The ticket must keep its backend until close(), or until a callback has ended the attempt.
  void attempt(activator::Ticket& ticket, activator::Backend& backend);
  void close();
  // The backend has kept it waiting past timeouts.first_byte.
  void note_no_answer() { ticket_->failed_by_backend("no answer within timeouts.first_byte"); }

  [[nodiscard]] bool head_sent() const { return state_ >= State::awaiting; }
  // What follows an upgrade request would be read as a new request by a backend that refuses it.
  [[nodiscard]] bool takes_body() const {
    return head_sent() && (request_.head.upgrade.empty() || state_ == State::tunnel);
  }
  // Only once the head has been sent.
  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] size_t buffered_bytes() const { return stream_ ? stream_->unsent() : 0; }

 private:
  enum class State : uint8_t {
    idle,
    rationed,  // Its client has its share of the connections, so it waits for room.
    connecting,
    confirming,  // It waits to see whether the backend closes the new connection at once.
    awaiting,
    responding,
    responded,
    tunnel,
  };

  // While it is rationed or confirming.
  struct Pause {
    Pause(Clock& clock, std::function<void()> callback) : timer(clock, std::move(callback)) {}

    Timer timer;
    Instant since;
    size_t in_flight = 0;  // These two are the backend's, as they were then.
    uint64_t answers = 0;
  };

  // StreamHandler
  void on_head(Head&& head) override;
  void on_data(std::string_view data) override { handler_.on_response_data(data); }
  void on_end(Fields&& trailers) override;
  Socket* splice_sink() override;
  void on_data_spliced(size_t bytes) override { handler_.on_response_spliced(bytes); }
  [[nodiscard]] size_t read_limit() const override;
  size_t claim_window() override;
  void on_writable() override;
  void on_reset(ResetReason reason, std::string_view cause) override;

  void open_stream();
  BackendPool& choose_pool();
  [[nodiscard]] BackendPool::Reuse reuse() const;
  void await_room();
  void begin_pause(State state);
  void confirm_connection();
  [[nodiscard]] bool may_be_dropped() const;
  void send_request();
  bool judge(ResetReason reason, std::string_view cause);

  UpstreamContext& context_;
  Request& request_;
  RequestBody& body_;
  Handler& handler_;
  activator::Ticket* ticket_ = nullptr;
  activator::Backend* backend_ = nullptr;
  std::shared_ptr<Login> login_;  // It keeps the pool of the stream alive.
  StreamPtr stream_;
  std::unique_ptr<Pause> pause_;  // Few requests need one.
  ResetReason last_reset_ = ResetReason::unreachable;
  uint8_t refusals_ = 0;  // By backends that have not seen the request.
  uint8_t repeats_ = 0;   // After backends that may have.
  State state_ = State::idle;
};

}  // namespace rouse::proxy
