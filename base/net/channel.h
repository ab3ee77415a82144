#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/event/clock.h"
#include "base/memory/buffer.h"

namespace rouse {

class Socket;

// Bytes to and from one peer, in the clear or not. What is written during a turn of the loop
// leaves together at its end. No method calls the handler.
class Channel : NonCopyable {
 public:
  static constexpr size_t largest_read = size_t{64} << 10;

  struct Error {
    std::string_view cause;
    bool of_protocol = false;  // The peer is there, but cannot be talked to.
    bool of_shortage = false;  // rouse lacks the means to connect, and the peer is not at fault.
  };

  // The next `limit` bytes may go straight to `sink`, without being copied or seen.
  struct Splice {
    static constexpr uint64_t unknown = std::numeric_limits<uint64_t>::max();

    Socket* sink = nullptr;
    uint64_t limit = 0;  // Unless it is unknown, the peer owes that many.
  };

  class Handler {
   public:
    virtual void on_connected() {}
    // Returns how many it used. The others are offered again with the next that arrive, after
    // resume(), or to the next handler.
    virtual size_t on_bytes(std::string_view bytes) = 0;
    // The most that it wants at once.
    [[nodiscard]] virtual size_t read_limit() const { return largest_read; }
    virtual Splice splice_target() { return {}; }
    virtual void on_spliced(size_t /*bytes*/) {}
    // The peer has sent its last byte, and all have been offered.
    virtual void on_input_end() = 0;
    // The peer has sent its last byte while reading is paused.
    virtual void on_hangup() {}
    // Some output has left.
    virtual void on_sent() {}
    // Output is discarded from now on, but what the peer has sent can still be read.
    virtual void on_send_failed() {}
    // Connecting or reading failed. The channel is closed.
    virtual void on_error(const Error& error) = 0;

   protected:
    ~Handler() = default;
  };

  virtual ~Channel() = default;

  void set_handler(Handler& handler);

  // Append to it, then call flush_soon().
  Buffer& output() { return output_; }
  void flush_soon() { deferred_flush_.start_soon(); }
  // For last words before a close. Unlike the rest, it may call on_sent().
  void flush_now() { flush_deferred(); }
  // Like appending, but much at once may be spared the copy.
  virtual void write(std::string_view bytes) = 0;
  // Half-closes once the output has left.
  void end_output();

  virtual void pause() { paused_ = true; }
  virtual void resume();

  // Drops the output and ends the callbacks. The descriptor goes with this object.
  virtual void close();
  // Makes the close a reset, which the peer cannot take for the end of a message.
  virtual void reset_on_close() = 0;

  // Itself, if bytes reach the kernel as they are written.
  virtual Socket* plain() { return nullptr; }

  [[nodiscard]] virtual size_t unsent() const = 0;
  // The same, with what was dropped when sending failed or the channel closed.
  [[nodiscard]] virtual size_t undelivered() const { return unsent() + bytes_dropped_; }
  // The memory that its input and output take.
  [[nodiscard]] virtual size_t buffered_bytes() const { return input_.size() + output_.size(); }
  // Whoever feeds this channel should wait for on_sent().
  [[nodiscard]] bool full() const { return unsent() >= high_watermark; }
  [[nodiscard]] bool flushed() const { return unsent() == 0 && output_state_ != Output::ending; }
  [[nodiscard]] bool delivered() const { return flushed() && undelivered() == 0; }
  [[nodiscard]] bool send_failed() const { return output_state_ == Output::failed; }
  [[nodiscard]] bool hung_up() const { return hung_up_; }
  [[nodiscard]] bool input_ended() const { return input_ended_; }
  [[nodiscard]] uint64_t bytes_sent() const { return bytes_sent_; }
  // Received, or acknowledged by the peer. The kernel may hold megabytes that were only sent.
  [[nodiscard]] virtual uint64_t bytes_moved() const { return 0; }
  // Whether output waits for the peer to make room, here or in the kernel.
  [[nodiscard]] virtual bool backed_up() const { return unsent() > 0; }
  // For how long the peer has taken no output. A slow reader goes on taking it from the kernel for
  // minutes before there is room for more, so a timeout asks this before it gives up.
  [[nodiscard]] virtual Duration time_stalled() const { return never; }
  // How much longer to wait for output that is backed up. Not positive if there is none.
  [[nodiscard]] Duration time_left(Duration timeout) const {
    return backed_up() ? timeout - time_stalled() : 0s;
  }
  // Asks the kernel, which knows before the loop does.
  [[nodiscard]] virtual bool peer_has_closed() const { return false; }

 protected:
  enum class State : uint8_t { connecting, open, closed };
  enum class Output : uint8_t { open, ending, ended, failed };

  Channel(Clock& clock, Handler& handler, State state)
      : handler_(&handler), deferred_flush_(clock, [this] { flush_deferred(); }), state_(state) {}

  virtual void flush_deferred() = 0;
  void offer(std::string_view fresh);
  void end_input();
  void note_hangup();
  void drop_output();
  void give_up_sending();
  void fail(const Error& error);
  [[nodiscard]] bool reading() const { return state_ == State::open && !paused_ && !input_ended_; }

  Handler* handler_;
  Timer deferred_flush_;
  Buffer input_;
  Buffer output_;
  uint64_t bytes_sent_ = 0;
  size_t bytes_dropped_ = 0;
  State state_;
  Output output_state_ = Output::open;
  bool paused_ = false;
  bool offer_again_ = false;
  bool hung_up_ = false;
  bool input_ended_ = false;

 private:
  static constexpr size_t high_watermark = size_t{64} << 10;
};

}  // namespace rouse
