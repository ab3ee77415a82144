#pragma once

#include <deque>
#include <functional>
#include <string>

#include "app/upgrade/messages.h"
#include "base/descriptor.h"
#include "base/event/poll.h"

namespace rouse::app {

// A packet socket between an old process and the one that is in charge. Each packet is a whole
// message, so the next process can take the socket over at any moment.
class GenerationLink : NonCopyable {
 public:
  // Only `on_closed` may destroy the link.
  GenerationLink(Loop& loop, Descriptor socket, std::function<void(message::Any)> on_message,
                 std::function<void()> on_closed);

  void send(message::Any message);
  [[nodiscard]] bool flushed() const { return outbox_.empty(); }
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  void flush();
  void receive();

  Descriptor socket_;
  std::function<void(message::Any)> on_message_;
  std::function<void()> on_closed_;
  std::deque<std::string> outbox_;
  bool closed_ = false;
  Poll poll_;
};

}  // namespace rouse::app
