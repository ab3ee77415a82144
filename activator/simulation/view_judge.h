#pragma once

#include <list>
#include <string>

#include "activator/simulation/peer.h"

namespace rouse::activator::simulation {

// Judges what one peer shows of the requests that all of them have.
class ViewJudge : NonCopyable {
 public:
  ViewJudge(World& world, const Plan& plan, const std::list<Peer>& peers)
      : world_(world), plan_(plan), peers_(peers) {}

  // Only in an aside of the world, so that nothing changes before the answer.
  void judge(Peer& viewer, Audience audience) const;

 private:
  void judge_service(const Peer& viewer, const std::string& service, const Status& status) const;
  void judge_forecast(const Peer& viewer, const std::string& name, const Status& status) const;
  // Whether a request on some peer that has `service` keeps it awake.
  [[nodiscard]] bool kept_awake(const std::string& service) const;

  World& world_;
  const Plan& plan_;
  const std::list<Peer>& peers_;
};

}  // namespace rouse::activator::simulation
