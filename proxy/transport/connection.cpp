#include "proxy/transport/connection.h"

namespace rouse::proxy {
namespace {

constexpr Duration linger_silence = 2s;
// No event tells that the kernel has sent the last of the output.
constexpr Duration backlog_check = 250ms;

class LingeringClose final : public Connection, Channel::Handler {
 public:
  LingeringClose(Connections& connections, Link link, Duration timeout, Linger linger)
      : connections_(connections),
        link_(std::move(link)),
        timeout_(timeout),
        linger_(linger),
        timer_(connections.loop(), [this] { finish_once_taken(); }),
        first_check_(connections.loop(), [this] { on_sent(); }) {
    link_.channel->set_handler(*this);
    link_.channel->end_output();
    first_check_.start_soon();
  }

  void drain(Drain cause) override {
    if (cause == Drain::crowding) {
      link_.send_timeout = {};
    }
  }
  [[nodiscard]] Holding holding() const override {
    return {.client = link_.client, .bytes = link_.channel->buffered_bytes()};
  }
  void shed() override { finish(); }

 private:
  size_t on_bytes(std::string_view bytes) override {
    check();
    return bytes.size();
  }
  void on_sent() override {
    sent_at_ = connections_.loop().now();
    timer_.start(timeout_);
    check();
  }
  void on_input_end() override { check(); }
  void on_send_failed() override { finish(); }
  void on_error(const Channel::Error& /*error*/) override { finish(); }

  void check() {
    if (!link_.channel->flushed()) {
      return;
    }
    if (linger_ == Linger::no || link_.channel->input_ended()) {
      // The kernel would send the rest by itself, but a container's network ends with rouse.
      connections_.draining() ? finish_once_taken() : finish();
      return;
    }
    const Instant now = connections_.loop().now();
    give_up_at_ = std::min(give_up_at_, now + longest_linger);
    timer_.start_at(std::min(give_up_at_, now + linger_silence));
  }

  // After a close, any word from the peer is answered by a reset, which drops the rest.
  void finish_once_taken() {
    const Duration since_sent = connections_.loop().now() - sent_at_;
    const Duration left = link_.channel->backed_up()
                              ? std::max(timeout_, link_.send_timeout) -
                                    std::min(since_sent, link_.channel->time_stalled())
                              : 0s;
    if (left > 0s) {
      timer_.start(std::min(left, link_.channel->flushed() ? backlog_check : timeout_));
    } else {
      finish();
    }
  }

  void finish() {
    if (!link_.channel->flushed()) {
      link_.channel->reset_on_close();
    }
    timer_.stop();
    first_check_.stop();
    link_.channel->close();
    connections_.retire(*this);
  }

  Connections& connections_;
  Link link_;
  Duration timeout_;
  Linger linger_;
  Instant sent_at_ = connections_.loop().now();
  Instant give_up_at_ = end_of_time;
  Timer timer_;
  Timer first_check_;
};

}  // namespace

void Connections::retire(Connection& connection) {
  open_.retire(connection);
  tell_if_drained();
}

void Connections::close_lingering(Link link, Duration timeout, Linger linger) {
  add<LingeringClose>(*this, std::move(link), timeout, linger);
}

void Connections::turn_over(Drain cause) {
  open_.for_each([cause](Connection& connection) { connection.drain(cause); });
}

void Connections::drain(Drain cause, std::function<void()> on_drained) {
  turn_over(cause);
  on_drained_ = std::move(on_drained);
  tell_if_drained();
}

void Connections::tell_if_drained() {
  if (on_drained_ && open_.empty()) {
    std::exchange(on_drained_, nullptr)();
  }
}

}  // namespace rouse::proxy
