#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/event/deferred_delete.h"
#include "base/quota.h"
#include "proxy/transport/buffer_limit.h"
#include "proxy/upstream/upstream.h"

namespace rouse::proxy {

class MirrorCall;  // NOLINT(*-virtual-class-destructor): it is final

// A request's hold on its copy. Either may end first, and nothing ever comes back through it.
class MirrorFeed : NonCopyable {
 public:
  ~MirrorFeed() { close(); }

  [[nodiscard]] bool is_open() const { return call_ != nullptr; }
  void send_data(std::string_view data);
  void send_end(const Fields& trailers);
  // A copy that lacks the end of its body is reset.
  void close();

 private:
  friend class MirrorCall;

  MirrorCall* call_ = nullptr;
};

// One worker's copies of requests, and the limits that keep them out of real requests' way.
class MirrorCalls : NonCopyable {
 public:
  MirrorCalls(UpstreamContext& upstreams, const BufferLimit& buffers);
  ~MirrorCalls();

  // `body` is all that has come so far, and the rest goes through `feed`.
  void start(activator::Gate& gate, const Request& request, const RequestBody& body,
             MirrorFeed& feed);
  void drop_all();

 private:
  friend class MirrorCall;

  [[nodiscard]] bool has_room_for(const activator::Gate& gate) const;
  [[nodiscard]] bool memory_is_short() const { return buffers_.used() > buffers_.bytes() / 2; }
  void retire(MirrorCall& call, const activator::Gate& gate);

  UpstreamContext& upstreams_;
  const BufferLimit& buffers_;
  Quota memory_;
  std::unordered_map<const activator::Gate*, size_t> calls_by_gate_;
  DeferredDeleteSet<MirrorCall> calls_;
};

// The copy of one request, on a quiet ticket. Its response is thrown away. It never paces the real
// request: where that would be needed, it is dropped.
class MirrorCall final : public DeferredDeletable, activator::Ticket::Holder, Upstream::Handler {
 public:
  MirrorCall(MirrorCalls& owner, activator::Gate& gate, const Request& original, MirrorFeed& feed);

  void start(const RequestBody& body);
  void send_data(std::string_view data);
  void send_end(const Fields& trailers);
  void on_feed_closed();
  void finish();

 private:
  // Ticket::Holder
  void on_admitted(activator::Backend& backend) override { upstream_.attempt(*ticket_, backend); }
  void on_refused(activator::Refusal /*refusal*/, Duration /*retry_after*/) override { finish(); }
  void on_dismissed() override { finish(); }

  // Upstream::Handler
  void on_backend_writable() override {}
  void on_response_head(Head&& head) override;
  void on_response_data(std::string_view data) override;
  void on_response_spliced(size_t /*bytes*/) override {}
  void on_response_end(Fields&& /*trailers*/) override { finish(); }
  Stream* response_sink() override { return nullptr; }
  void on_retry() override { ticket_->enter(0); }
  void on_backend_failure(LocalReply /*reply*/, std::string_view /*cause*/) override { finish(); }

  bool take_memory_for(size_t more);

  MirrorCalls& owner_;
  activator::Gate& gate_;
  MirrorFeed* feed_;
  ClientInfo client_;  // Of its own, since the real client may leave first.
  Request request_;
  RequestBody body_;
  Quota::Share memory_;  // The most that it has held.
  Timer timer_;
  std::optional<activator::Ticket> ticket_;
  Upstream upstream_;
};

}  // namespace rouse::proxy
