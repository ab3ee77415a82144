#include "app/upgrade/link.h"

#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "app/upgrade/format.h"
#include "app/upgrade/packets.h"

namespace rouse::app {

GenerationLink::GenerationLink(Loop& loop, Descriptor socket,
                               std::function<void(message::Any)> on_message,
                               std::function<void()> on_closed)
    : socket_(std::move(socket)),
      on_message_(std::move(on_message)),
      on_closed_(std::move(on_closed)),
      poll_(loop, socket_.get(), [this](int /*events*/) {
        flush();
        receive();
      }) {
  poll_.watch(UV_READABLE);
}

void GenerationLink::send(message::Any message) {
  if (!closed_) {
    outbox_.push_back(write_message(std::move(message)));
    if (outbox_.size() == 1) {
      flush();
    }
  }
}

// The end of the other side is noticed on receiving, so a failure here needs no handling.
void GenerationLink::flush() {
  for (; !outbox_.empty(); outbox_.pop_front()) {
    const std::string& packet = outbox_.front();
    if (::send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 &&
        errno == EAGAIN) {
      break;
    }
  }
  poll_.watch(flushed() ? UV_READABLE : UV_READABLE | UV_WRITABLE);
}

void GenerationLink::receive() {
  constexpr int messages_per_turn = 64;
  for (int count = 0; count < messages_per_turn; ++count) {
    const std::optional<std::string> packet = take_packet(socket_.get());
    if (!packet) {
      return;
    }
    if (packet->empty()) {
      closed_ = true;
      outbox_.clear();
      poll_.watch(0);
      std::exchange(on_closed_, nullptr)();
      return;
    }
    on_message_(read_message(*packet));
  }
}

}  // namespace rouse::app
