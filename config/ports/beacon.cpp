#include "config/ports/beacon.h"

#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "base/net/listen.h"
#include "base/net/socket.h"

namespace rouse::config::ports {

Beacon::Beacon(const Ip& ip) {
  ListeningSockets bound = listen_on({.ip = ip}, 1);
  address_ = bound.address;
  socket_ = std::move(bound.sockets.front());
}

BeaconWatch::BeaconWatch(Loop& loop, const SocketAddress& beacon, std::function<void()> on_change)
    : loop_(loop), beacon_(beacon), on_change_(std::move(on_change)) {
  next_dial_.start_soon();
}

void BeaconWatch::dial() {
  poll_.reset();
  socket_ = open_tcp_socket(beacon_.ip);
  NativeAddress native = beacon_.native();
  if (!socket_ ||
      (::connect(socket_.get(), native.get(), native.size) < 0 && errno != EINPROGRESS)) {
    on_dialled(errno);
    return;
  }
  poll_.emplace(loop_, socket_.get(), [this](int) { on_events(); });
  poll_->watch(UV_WRITABLE);
}

void BeaconWatch::on_events() {
  poll_->watch(0);
  if (state_ == State::lit) {
    // Something in between may have ended the connection, so only a refusal is proof.
    state_ = State::silent;
    next_dial_.start(waits_.next());
    on_change_();
    return;
  }
  int error = 0;
  socklen_t size = sizeof(error);
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  on_dialled(error);
}

void BeaconWatch::on_dialled(int error) {
  if (error == 0) {
    state_ = State::lit;
    was_lit_ = true;
    poll_->watch(UV_READABLE);
  } else if (error == ECONNREFUSED) {
    state_ = was_lit_ ? State::out : State::refused;
  } else {
    next_dial_.start(waits_.next());
    return;
  }
  on_change_();
}

}  // namespace rouse::config::ports
