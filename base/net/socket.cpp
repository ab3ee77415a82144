#include "base/net/socket.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/net/relay_mark.h"
#include "base/net/shortage.h"
#include "base/net/unix_socket.h"
#include "base/time/backoff.h"

namespace rouse {
namespace {

constexpr size_t worth_sending_uncopied = size_t{16} << 10;
constexpr size_t worth_splicing = size_t{32} << 10;
constexpr size_t room_for_a_head = size_t{4} << 10;
// A read of so much shows that more is close behind.
constexpr size_t brisk_read = size_t{16} << 10;

tcp_info tcp_info_of(int fd) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  ::getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

uint64_t queue_size(int fd, unsigned long which) {
  int size = 0;
  ::ioctl(fd, which, &size);
  return static_cast<uint64_t>(size);
}

// Sets errno on failure.
Descriptor start_tcp_connect(const SocketAddress& peer) {
  Descriptor socket = open_tcp_socket(peer.ip);
  NativeAddress native = peer.native();
  if (socket && ::connect(socket.get(), native.get(), native.size) < 0 && errno != EINPROGRESS) {
    const int error = errno;
    socket = {};
    errno = error;
  }
  if (socket) {
    mark_if_wanted(socket.get(), peer);
  }
  return socket;
}

Duration jittered(Duration wait) {
  static thread_local std::minstd_rand random;
  return wait / 2 + wait / 2 * static_cast<int>(random() % 1000) / 1000;
}

}  // namespace

Descriptor open_tcp_socket(const Ip& family) {
  Descriptor socket(
      ::socket(family.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket) {
    set_tcp_options(socket.get());
  }
  return socket;
}

void set_tcp_options(int fd) {
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 7);
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void set_option(int fd, int level, int name, int value) {
  ::setsockopt(fd, level, name, &value, sizeof(value));
}

Socket::Socket(Loop& loop, Descriptor accepted, Handler& handler)
    : Channel(loop, handler, State::open), fd_(std::move(accepted)) {
  poll_.emplace(loop, fd_.get(), [this](int events) { on_events(events); });
  update_watch();
}

Socket::Socket(Loop& loop, const SocketAddress& peer, Handler& handler)
    : Channel(loop, handler, State::connecting), is_unix_(peer.path) {
  if (peer.ip.is_loopback()) {
    redial_ =
        std::make_unique<Timer>(loop, [this, &loop, peer, waits = Backoff(4ms, 200ms)]() mutable {
          if (state_ == State::connecting && error_ == 0 && awaits_backlog()) {
            dial(loop, peer);
            redial_->start(jittered(waits.next()));
          }
        });
    redial_->start(2ms);
  }
  dial(loop, peer);
}

void Socket::dial(Loop& loop, const SocketAddress& peer) {
  poll_.reset();
  fd_ = {};
  Descriptor dialed = is_unix_ ? connect_unix(peer.path) : start_tcp_connect(peer);
  // NOLINTBEGIN(clang-analyzer-unix.Errno): it takes a moved-from Descriptor to be still open
  if (!dialed && is_unix_ && errno == EAGAIN) {
    return;  // No event tells when the backlog has room, so this is left to redial_.
  }
  if (!dialed) {
    error_ = errno;
    met_shortage_ = is_shortage(error_, peer.ip.is_v4());
    deferred_flush_.start_soon();
    return;
  }
  // NOLINTEND(clang-analyzer-unix.Errno)
  fd_ = std::move(dialed);
  poll_.emplace(loop, fd_.get(), [this](int events) { on_events(events); });
  watch(UV_WRITABLE);
}

bool Socket::awaits_backlog() const {
  return is_unix_ ? !fd_ : tcp_info_of(fd_.get()).tcpi_state == TCP_SYN_SENT;
}

void Socket::write(std::string_view bytes) {
  if (bytes.size() >= worth_sending_uncopied && state_ == State::open && !kernel_full_ && !pipe_) {
    owes_on_sent_ = owes_on_sent_ || !flushed();
    bytes.remove_prefix(send(bytes));
  }
  output_.append(bytes);
  flush_soon();
}

void Socket::resume() {
  Channel::resume();
  if (std::exchange(input_muted_, false)) {
    deferred_flush_.start_soon();
  }
}

void Socket::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

uint64_t Socket::bytes_moved() const { return bytes_received_ + bytes_acknowledged(); }

uint64_t Socket::bytes_acknowledged() const {
  return bytes_sent_ - std::min(bytes_sent_, queue_size(fd_.get(), SIOCOUTQ));
}

// A reset empties the queue, but not its count.
bool Socket::backed_up() const {
  return unsent() > 0 ||
         (queue_size(fd_.get(), SIOCOUTQNSD) > 0 && tcp_info_of(fd_.get()).tcpi_state != TCP_CLOSE);
}

// The kernel's times only say when that was, since its probes and repeats renew them too.
Duration Socket::time_stalled() const {
  // A Unix socket keeps no times, so bytes that were taken long ago would seem to be news.
  if (is_unix_ && queue_size(fd_.get(), SIOCOUTQ) == 0) {
    return never;
  }
  const Instant now = deferred_flush_.clock().now();
  if (const uint64_t taken = bytes_acknowledged(); taken > bytes_taken_) {
    const tcp_info info = tcp_info_of(fd_.get());
    bytes_taken_ = taken;
    taken_at_ = now - std::max(info.tcpi_last_data_sent, info.tcpi_last_ack_recv) * 1ms;
  }
  return bytes_taken_ > 0 ? now - taken_at_ : never;
}

bool Socket::peer_has_closed() const {
  pollfd question{.fd = fd_.get(), .events = POLLRDHUP};
  return ::poll(&question, 1, 0) > 0;
}

void Socket::on_events(int events) {
  if (state_ == State::connecting) {
    finish_connecting();
    update_watch();
    return;
  }
  if ((events & UV_WRITABLE) != 0) {
    kernel_full_ = false;
    flush();
  }
  if (reading() && (events & (UV_READABLE | UV_DISCONNECT)) != 0) {
    receive();
  } else if ((events & ~UV_WRITABLE) != 0) {
    on_events_while_not_reading(events);
  }
  update_watch();
}

void Socket::on_events_while_not_reading(int events) {
  input_muted_ = !reading();  // A resume() may have come since the watch was last set.
  if ((events & (Poll::failed | UV_PRIORITIZED)) != 0) {
    bytes_dropped_ += pipe_ ? pipe_->size() : 0;
    pipe_.reset();
    kernel_full_ = false;
    give_up_sending();
  }
  if ((events & (Poll::failed | UV_DISCONNECT)) != 0) {
    note_hangup();
  }
}

void Socket::finish_connecting() {
  redial_.reset();
  if (error_ == 0) {
    socklen_t size = sizeof(error_);
    ::getsockopt(fd_.get(), SOL_SOCKET, SO_ERROR, &error_, &size);
  }
  if (error_ != 0) {
    fail_with(error_);
    return;
  }
  state_ = State::open;
  handler_->on_connected();
}

void Socket::flush_deferred() {
  if (poll_ && poll_->refused()) {
    poll_->watch(0);
    fail({.cause = "the kernel has no room to watch another connection", .of_shortage = true});
    return;
  }
  if (state_ == State::connecting && error_ != 0) {
    finish_connecting();
  }
  if (reading() && offer_again_) {
    offer({});
  }
  flush();
  update_watch();
}

void Socket::receive() {
  if (offer_again_) {  // What came earlier goes before the end of the input.
    offer({});
    return;
  }
  if (try_splice()) {
    return;
  }
  static thread_local std::array<char, largest_read> space;
  expect_input(0);
  // One large message is often followed by another, of which only the head has to be copied.
  const bool only_head = std::exchange(last_read_spliced_, false);
  const size_t most = std::min(only_head ? room_for_a_head : space.size(), handler_->read_limit());
  const ssize_t count = ::recv(fd_.get(), space.data(), most, 0);
  if (count > 0) {
    bytes_received_ += static_cast<size_t>(count);
    offer({space.data(), static_cast<size_t>(count)});
    if (only_head && std::cmp_equal(count, most) && reading()) {
      receive();
    }
  } else if (count == 0 && (error_ == 0 || error_ == EPIPE)) {
    end_input();
  } else if (count == 0) {
    // A send has taken the reset from the kernel, which now reports an orderly end.
    fail_with(error_);
  } else if (errno != EAGAIN && errno != EINTR) {
    fail_with(errno);
  }
}

bool Socket::try_splice() {
  const auto [sink, limit] = handler_->splice_target();
  if (sink == nullptr || (limit < worth_splicing && !last_read_spliced_) || !input_.empty() ||
      !sink->takes_splice()) {
    return false;
  }
  SplicePipe::Loan pipe = SplicePipe::borrow();
  if (!pipe) {
    return false;
  }
  // A head that waits there goes first, and shares a packet with its body.
  sink->owes_on_sent_ = sink->owes_on_sent_ || !sink->flushed();
  sink->output_.consume(pipe->copy_in(sink->output_.view()));
  const size_t count = sink->output_.empty() ? fill(*pipe, limit) : 0;
  if (pipe->size() > 0) {
    sink->pipe_ = std::move(pipe);
    sink->send_pipe();
    sink->flush_soon();
  }
  if (count == 0) {
    return false;
  }
  bytes_received_ += count;
  last_read_spliced_ = true;
  expect_input(count >= brisk_read && limit != Splice::unknown ? limit - count : 0);
  handler_->on_spliced(count);
  return true;
}

size_t Socket::fill(SplicePipe& pipe, uint64_t limit) {
  const ssize_t count = pipe.fill_from(fd_.get(), limit);
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    note_error(errno);  // For the read that follows.
  }
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

void Socket::expect_input(uint64_t bytes) {
  if (!low_water_ && bytes > 0) {
    low_water_ = std::make_unique<LowWaterMark>(deferred_flush_.clock(), fd_.get());
  }
  if (low_water_) {
    low_water_->expect(bytes);
  }
}

bool Socket::takes_splice() const {
  return !pipe_ && !kernel_full_ && output_.size() < worth_sending_uncopied;
}

// Any later one is EPIPE, which hides a reset.
void Socket::note_error(int error) { error_ = error_ != 0 ? error_ : error; }

void Socket::flush() {
  if (state_ != State::open) {
    return;
  }
  const bool moves = std::exchange(owes_on_sent_, false) || (!kernel_full_ && !flushed());
  if (!kernel_full_ && send_pipe() && !output_.empty()) {
    send({});
  }
  if (error_ != 0) {
    give_up_sending();
  } else if (unsent() == 0 && output_state_ == Output::ending) {
    output_state_ = Output::ended;
    ::shutdown(fd_.get(), SHUT_WR);
  }
  if (moves && state_ == State::open) {
    handler_->on_sent();
  }
}

// Tells whether nothing is left in it.
bool Socket::send_pipe() {
  if (pipe_) {
    const size_t wanted = pipe_->size();
    if (count_sent(pipe_->empty_into(fd_.get()), wanted) == wanted) {
      pipe_.reset();
    }
  }
  return !pipe_;
}

// Sends the output and then `extra`, and returns how much of `extra` is dealt with.
size_t Socket::send(std::string_view extra) {
  const std::string_view queued = output_.view();
  if (error_ != 0 || output_state_ == Output::failed) {
    drop_output();
    bytes_dropped_ += extra.size();
    return extra.size();
  }
  ssize_t result = 0;
  if (extra.empty()) {
    // The half-close that follows at once then shares a packet with the last bytes.
    const int corked = output_state_ == Output::ending ? MSG_MORE : 0;
    result = ::send(fd_.get(), queued.data(), queued.size(), MSG_NOSIGNAL | corked);
  } else {
    const auto piece = [](std::string_view bytes) {
      return iovec{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
    };
    std::array pieces{piece(queued), piece(extra)};
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    result = ::sendmsg(fd_.get(), &message, MSG_NOSIGNAL);
  }
  const size_t done = count_sent(result, queued.size() + extra.size());
  const size_t from_queue = std::min(done, queued.size());
  output_.consume(from_queue);
  return done - from_queue;
}

// How many of the `wanted` bytes are dealt with: all of them, if they can never be sent.
size_t Socket::count_sent(ssize_t result, size_t wanted) {
  if (result < 0 && errno != EAGAIN && errno != EINTR) {
    note_error(errno);
    bytes_dropped_ += wanted;
    return wanted;
  }
  const size_t sent = result < 0 ? 0 : static_cast<size_t>(result);
  bytes_sent_ += sent;
  kernel_full_ = sent < wanted;
  return sent;
}

void Socket::fail_with(int error) {
  fail({.cause = std::generic_category().message(error), .of_shortage = met_shortage_});
}

void Socket::update_watch() {
  if (state_ != State::open || !poll_) {
    return;
  }
  int events = kernel_full_ ? UV_WRITABLE : 0;
  if (!input_muted_ && !input_ended_) {
    events |= UV_READABLE | UV_DISCONNECT;
  } else if (!hung_up_) {
    events |= UV_DISCONNECT;
  } else if (output_state_ == Output::open) {
    // A Poll watches for errors only beside some event. This one never comes after a half-close,
    // and so a reset or a failed keep-alive probe is still seen.
    events |= UV_PRIORITIZED;
  }
  watch(events);
}

void Socket::watch(int events) {
  poll_->watch(events);
  if (poll_->refused()) {
    deferred_flush_.start_soon();
  }
}

}  // namespace rouse
