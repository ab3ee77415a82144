#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/address.h"
#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/poll.h"

namespace rouse {

// Non-blocking, without Nagle's delay, and with keep-alive probes that find a vanished peer in
// about two minutes. Accepted sockets inherit these. Sets errno on failure.
Descriptor open_tcp_socket(const Ip& family);
void set_option(int fd, int level, int name, int value);

// One TCP connection. What is written during a turn of the loop leaves in one system call at its
// end. No method calls the handler.
class Socket : Pinned {
 public:
  class Handler {
   public:
    virtual void on_connected() {}
    // Returns how many it used. The others are offered again with the next that arrive, or after
    // resume().
    virtual size_t on_bytes(std::string_view bytes) = 0;
    // The peer has sent its last byte, and all have been offered.
    virtual void on_input_end() = 0;
    // The peer has sent its last byte while reading is paused.
    virtual void on_hangup() {}
    // Some output has left.
    virtual void on_sent() = 0;
    // Output is discarded from now on, but what the peer has sent can still be read.
    virtual void on_send_failed() {}
    // Connecting or reading failed. The socket is closed.
    virtual void on_error(int error) = 0;

   protected:
    ~Handler() = default;
  };

  Socket(Loop& loop, Descriptor accepted, Handler& handler);
  Socket(Loop& loop, const SocketAddress& peer, Handler& handler);

  // Append to it, then call flush_soon().
  Buffer& output() { return output_; }
  void flush_soon() { chores_.start_soon(); }
  // Much at once is sent without a copy, if the kernel takes it.
  void write(std::string_view bytes);
  // Half-closes once the output has left.
  void end_output();

  void pause() { paused_ = true; }
  void resume();

  // Drops the output and ends the callbacks. The descriptor goes with this object.
  void close();
  // Makes the close a reset, which the peer cannot take for the end of a message.
  void reset_on_close();

  // Whoever feeds this socket should wait for on_sent().
  [[nodiscard]] bool full() const { return output_.size() >= high_watermark; }
  [[nodiscard]] bool flushed() const { return output_.empty(); }
  [[nodiscard]] bool hung_up() const { return hung_up_; }
  [[nodiscard]] bool input_ended() const { return input_ended_; }
  [[nodiscard]] uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  static constexpr size_t high_watermark = size_t{64} << 10;

  enum class State : uint8_t { connecting, open, closed };
  enum class Output : uint8_t { open, ending, ended, failed };

  void on_events(int events);
  void finish_connecting();
  void do_chores();
  void receive();
  void offer(std::string_view fresh);
  void flush();
  size_t send(std::string_view extra);
  void give_up_sending();
  void fail(int error);
  void update_watch();
  [[nodiscard]] bool reading() const { return state_ == State::open && !paused_ && !input_ended_; }

  Handler* handler_;
  Descriptor fd_;
  std::optional<Poll> poll_;
  Timer chores_;
  Buffer input_;
  Buffer output_;
  uint64_t bytes_sent_ = 0;
  int error_ = 0;  // Of a connect or a send, kept until it can be reported.
  State state_;
  Output output_state_ = Output::open;
  bool paused_ = false;
  // A pause reaches the kernel only if input comes during it, which spares most of them two calls.
  bool input_muted_ = false;
  bool offer_again_ = false;
  bool hung_up_ = false;
  bool input_ended_ = false;
  bool kernel_full_ = false;
};

}  // namespace rouse
