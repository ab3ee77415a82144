#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/event/clock.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"
#include "proxy/models/scanner.h"
#include "proxy/models/spool.h"
#include "proxy/transport/scan_room.h"
#include "proxy/upstream/request_body.h"

namespace rouse::proxy {

class WorkerContext;

// Reads a body to its end, to find its model, and keeps it until a backend has taken it. Beyond
// what any held request may buffer, it waits for room in the ScanRoom.
class BodyScan : NonCopyable {
 public:
  // Any callback may end() it.
  class Handler {
   public:
    // The body has ended, or cannot be scanned any further.
    virtual void on_scanned() = 0;
    virtual void on_scan_failed(LocalReply reply) = 0;
    // After send_rest_soon().
    virtual void on_rest_due() = 0;

   protected:
    ~Handler() = default;
  };

  BodyScan(WorkerContext& context, Request& request, Stream& client, Handler& handler);

  // Until this, the client is paused as a held one is. `tenant` must outlive the scan.
  void start(uint64_t max_body, std::string_view tenant);
  void on_data(std::string_view data);
  void on_end(Fields&& trailers);
  void end();

  // Whether what the client sends belongs here.
  [[nodiscard]] bool takes_input() const { return state_ != State::handed_over; }
  [[nodiscard]] bool awaits_client() const { return state_ == State::reading; }
  [[nodiscard]] bool has_ended() const { return trailers_.has_value(); }
  [[nodiscard]] size_t size() const { return spool_.size(); }
  ModelScanner& scanner() { return scanner_; }

  // Puts `model` in place of the one that the scanner has found.
  void rewrite(std::string_view model);
  // Gives `body` what it would have got from the client by now. The rest stays here.
  void hand_over(RequestBody& body);
  [[nodiscard]] bool has_rest() const { return !takes_input() && !spool_.empty(); }
  void send_rest_soon() { timer_.start_soon(); }
  Buffer take_piece();
  Fields take_trailers() { return *std::move(trailers_); }

 private:
  enum class State : uint8_t { unstarted, reading, awaiting_room, scanned, handed_over };

  [[nodiscard]] std::optional<LocalReply> fault_in_head();
  [[nodiscard]] LocalReply too_large();
  void advance();
  void read_on();
  bool take_room();
  void on_timer();
  void check_pace();

  WorkerContext& context_;
  Request& request_;
  Stream& client_;
  Handler& handler_;
  ModelScanner scanner_;
  Spool spool_;
  std::optional<Fields> trailers_;  // Set once the body has ended.
  ScanRoom::Claim room_;
  Timer timer_;
  Instant waiting_since_;  // For room, or for the next piece.
  uint64_t limit_ = 0;
  size_t size_when_timed_ = 0;
  std::string detail_;
  State state_ = State::unstarted;
  bool scannable_ = true;
};

}  // namespace rouse::proxy
