#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/descriptor.h"
#include "base/event/poll.h"
#include "base/net/address.h"
#include "base/net/channel.h"
#include "base/net/low_water_mark.h"
#include "base/net/splice_pipe.h"

namespace rouse {

// Non-blocking, without Nagle's delay, and with keep-alive probes that find a vanished peer in
// about two minutes. Accepted sockets inherit these. Sets errno on failure.
Descriptor open_tcp_socket(const Ip& family);
// The same options, for a socket that another program has opened.
void set_tcp_options(int fd);
void set_option(int fd, int level, int name, int value);

// One connection, over TCP or to a Unix socket.
class Socket final : public Channel {
 public:
  Socket(Loop& loop, Descriptor accepted, Handler& handler);
  Socket(Loop& loop, const SocketAddress& peer, Handler& handler);

  void write(std::string_view bytes) override;
  void resume() override;
  void reset_on_close() override;
  Socket* plain() override { return this; }
  [[nodiscard]] size_t unsent() const override {
    return output_.size() + (pipe_ ? pipe_->size() : 0);
  }
  [[nodiscard]] uint64_t bytes_moved() const override;
  [[nodiscard]] bool backed_up() const override;
  [[nodiscard]] Duration time_stalled() const override;
  [[nodiscard]] bool peer_has_closed() const override;

 private:
  void dial(Loop& loop, const SocketAddress& peer);
  [[nodiscard]] bool awaits_backlog() const;
  void on_events(int events);
  void on_events_while_not_reading(int events);
  void finish_connecting();
  void flush_deferred() override;
  void receive();
  bool try_splice();
  size_t fill(SplicePipe& pipe, uint64_t limit);
  void expect_input(uint64_t bytes);
  [[nodiscard]] bool takes_splice() const;
  void note_error(int error);
  void flush();
  bool send_pipe();
  size_t send(std::string_view extra);
  size_t count_sent(ssize_t result, size_t wanted);
  void fail_with(int error);
  void update_watch();
  void watch(int events);
  [[nodiscard]] uint64_t bytes_acknowledged() const;

  Descriptor fd_;
  std::optional<Poll> poll_;
  // On loopback a connect ends at once, unless the listener's backlog is full. The kernel would try
  // again only after whole seconds, and for a burst of requests all at the same instant.
  std::unique_ptr<Timer> redial_;
  // Output that was spliced. It is older than any in the buffer.
  SplicePipe::Loan pipe_;
  std::unique_ptr<LowWaterMark> low_water_;  // Null until a large body comes.
  uint64_t bytes_received_ = 0;
  // When time_stalled() last saw that the peer had taken more, and how much in all.
  mutable Instant taken_at_;
  mutable uint64_t bytes_taken_ = 0;
  int error_ = 0;  // Of a connect or a send, kept until it can be reported.
  bool is_unix_ = false;
  bool met_shortage_ = false;
  // A pause reaches the kernel only if input comes during it, which spares most of them two calls.
  bool input_muted_ = false;
  bool kernel_full_ = false;
  bool last_read_spliced_ = false;
  // A write() has sent what was queued before it, and may not call the handler itself.
  bool owes_on_sent_ = false;
};

}  // namespace rouse
