#include "base/socket.h"

#include <netinet/tcp.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>

namespace rouse {
namespace {

constexpr size_t read_size = size_t{64} << 10;
constexpr size_t worth_sending_uncopied = size_t{16} << 10;

}  // namespace

Descriptor open_tcp_socket(const Ip& family) {
  Descriptor socket(
      ::socket(family.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket) {
    set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 7);
    set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  }
  return socket;
}

void set_option(int fd, int level, int name, int value) {
  ::setsockopt(fd, level, name, &value, sizeof(value));
}

Socket::Socket(Loop& loop, Descriptor accepted, Handler& handler)
    : handler_(&handler),
      fd_(std::move(accepted)),
      chores_(loop, [this] { do_chores(); }),
      state_(State::open) {
  poll_.emplace(loop, fd_.get(), [this](int events) { on_events(events); });
  update_watch();
}

Socket::Socket(Loop& loop, const SocketAddress& peer, Handler& handler)
    : handler_(&handler),
      fd_(open_tcp_socket(peer.ip)),
      chores_(loop, [this] { do_chores(); }),
      state_(State::connecting) {
  NativeAddress native = peer.native();
  if (!fd_ || (::connect(fd_.get(), native.get(), native.size) < 0 && errno != EINPROGRESS)) {
    error_ = errno;
    chores_.start_soon();
    return;
  }
  poll_.emplace(loop, fd_.get(), [this](int events) { on_events(events); });
  poll_->watch(UV_WRITABLE);
}

void Socket::write(std::string_view bytes) {
  if (bytes.size() >= worth_sending_uncopied && state_ == State::open && !kernel_full_) {
    bytes.remove_prefix(send(bytes));
  }
  output_.append(bytes);
  flush_soon();
}

void Socket::end_output() {
  if (output_state_ == Output::open) {
    output_state_ = Output::ending;
    flush_soon();
  }
}

void Socket::resume() {
  paused_ = false;
  offer_again_ = !input_.empty();
  if (std::exchange(input_muted_, false) || offer_again_) {
    chores_.start_soon();
  }
}

void Socket::close() {
  state_ = State::closed;
  chores_.stop();
  output_.clear();
}

void Socket::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

void Socket::on_events(int events) {
  if (state_ == State::connecting) {
    finish_connecting();
    update_watch();
    return;
  }
  const bool failed = (events & Poll::failed) != 0;
  if ((events & UV_WRITABLE) != 0) {
    kernel_full_ = false;
    flush();
  }
  if (reading() && (events & (UV_READABLE | UV_DISCONNECT)) != 0) {
    receive();
  } else if (state_ == State::open && (events & ~UV_WRITABLE) != 0) {
    input_muted_ = true;
    const bool ended = failed || (events & UV_DISCONNECT) != 0;
    if (failed) {
      give_up_sending();
    }
    if (ended && !std::exchange(hung_up_, true) && state_ == State::open) {
      handler_->on_hangup();
    }
  }
  update_watch();
}

void Socket::finish_connecting() {
  if (error_ == 0) {
    socklen_t size = sizeof(error_);
    ::getsockopt(fd_.get(), SOL_SOCKET, SO_ERROR, &error_, &size);
  }
  if (error_ != 0) {
    fail(error_);
    return;
  }
  state_ = State::open;
  handler_->on_connected();
}

void Socket::do_chores() {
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
  thread_local std::array<char, read_size> space;
  const ssize_t count = ::recv(fd_.get(), space.data(), space.size(), 0);
  if (count > 0) {
    offer({space.data(), static_cast<size_t>(count)});
  } else if (count == 0 && (error_ == 0 || error_ == EPIPE)) {
    input_ended_ = hung_up_ = true;
    handler_->on_input_end();
  } else if (count == 0) {
    // A send has taken the reset from the kernel, which now reports an orderly end.
    fail(error_);
  } else if (errno != EAGAIN && errno != EINTR) {
    fail(errno);
  }
}

void Socket::offer(std::string_view fresh) {
  offer_again_ = false;
  if (input_.empty()) {
    input_.append(fresh.substr(handler_->on_bytes(fresh)));
  } else {
    input_.append(fresh);
    input_.consume(handler_->on_bytes(input_.view()));
    offer_again_ = offer_again_ && !input_.empty();
  }
}

void Socket::flush() {
  if (state_ != State::open || kernel_full_) {
    return;
  }
  const bool had_output = !output_.empty();
  if (had_output) {
    send({});
  }
  if (error_ != 0) {
    give_up_sending();
  } else if (output_.empty() && output_state_ == Output::ending) {
    output_state_ = Output::ended;
    ::shutdown(fd_.get(), SHUT_WR);
  }
  if (had_output && state_ == State::open) {
    handler_->on_sent();
  }
}

// Sends the output and then `extra`, and returns how much of `extra` is dealt with.
size_t Socket::send(std::string_view extra) {
  const std::string_view queued = output_.view();
  if (error_ != 0 || output_state_ == Output::failed) {
    output_.clear();
    return extra.size();
  }
  ssize_t count = 0;
  if (extra.empty()) {
    count = ::send(fd_.get(), queued.data(), queued.size(), MSG_NOSIGNAL);
  } else {
    const auto piece = [](std::string_view bytes) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): iovec also serves for reading.
      return iovec{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
    };
    std::array pieces{piece(queued), piece(extra)};
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    count = ::sendmsg(fd_.get(), &message, MSG_NOSIGNAL);
  }
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    error_ = errno;
    output_.clear();
    return extra.size();
  }
  const size_t sent = count < 0 ? 0 : static_cast<size_t>(count);
  const size_t from_queue = std::min(sent, queued.size());
  bytes_sent_ += sent;
  kernel_full_ = sent < queued.size() + extra.size();
  output_.consume(from_queue);
  return sent - from_queue;
}

void Socket::give_up_sending() {
  output_.clear();
  kernel_full_ = false;
  if (std::exchange(output_state_, Output::failed) != Output::failed) {
    handler_->on_send_failed();
  }
}

void Socket::fail(int error) {
  close();
  handler_->on_error(error);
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
  }
  poll_->watch(events);
}

}  // namespace rouse
