#pragma once

#include <functional>
#include <string>

#include "activator/members/peer_group.h"

namespace rouse::activator {

// Other peers that always give the same answer, and grant nothing.
struct ScriptedPeers final : PeerGroup {
  [[nodiscard]] bool leading() const override { return leads; }
  [[nodiscard]] std::string leader() const override { return "other"; }
  void share(const std::string& /*workload*/, const Share& /*share*/) override {}
  void poll_usage(const std::string& /*workload*/, const Cordon& /*cordon*/,
                  std::function<void(const Usage&)> callback) override {
    ++usage_polls;
    callback(answer);
  }
  void relay_sleep(const std::string& /*workload*/, bool /*force*/,
                   OnOrderDone /*on_done*/) override {}

  bool leads = false;
  Usage answer;
  unsigned usage_polls = 0;
};

}  // namespace rouse::activator
