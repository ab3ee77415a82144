#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "activator/gate/ticket.h"

namespace rouse::proxy {

// What the client of a WebSocket has sent since its backend was frozen. It waits at the gate as a
// request does, and so has the backend resumed.
class HeldMessage final : activator::Ticket::Holder, NonCopyable {
 public:
  // `on_end` may come from start() or add(), and must destroy this.
  HeldMessage(activator::Gate& gate, std::function<void(bool resumed)> on_end)
      : on_end_(std::move(on_end)), ticket_(gate, *this, gate.worker().now()) {}

  void start(std::string_view data) {
    data_ = data;
    ticket_.enter(data.size(), false);
  }
  void add(std::string_view data) {
    data_ += data;
    ticket_.grow(data.size());
  }
  std::string take() { return std::move(data_); }

 private:
  void on_admitted(activator::Backend& /*backend*/) override {
    ticket_.answered_by_backend();  // Or the backend would be suspected of having hung.
    std::exchange(on_end_, nullptr)(true);
  }
  void on_refused(activator::Refusal /*refusal*/, Duration /*retry_after*/) override {
    std::exchange(on_end_, nullptr)(false);
  }
  void on_dismissed() override {}  // Its ticket is not quiet.

  std::function<void(bool)> on_end_;
  std::string data_;
  activator::Ticket ticket_;
};

}  // namespace rouse::proxy
