#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/doze_steps.h"
#include "activator/simulation/pod.h"
#include "activator/simulation/stop_judge.h"

namespace rouse::activator::simulation {

class Fleet;
struct Host;

// How one fleet's pods are paused and resumed, and whether the manual allows it.
class Pauses : NonCopyable {
 public:
  Pauses(World& world, const Plan& plan, Fleet& fleet)
      : world_(world), plan_(plan), fleet_(fleet) {}

  // `services` are those of this workload that a peer has just been given.
  void note_settings(const Settings& services);

  std::unique_ptr<DozeSteps> start_steps(Thread& control, const Host& host,
                                         const DozeSteps::Order& order,
                                         std::function<void(DozeSteps::Outcome)> on_done);
  std::optional<Failure> freeze(const Host& host, const std::string& key);
  void thaw(const Host& host, const std::string& key);

  // Whether a pod is paused, or a step is on its way to one.
  [[nodiscard]] bool any() const;
  [[nodiscard]] unsigned gpus_freed() const;

  // For the rules that take several fleets. Each comes after the change.
  std::function<void()> on_pause;
  std::function<void(const Intent&)> on_resume;

 private:
  class Steps;
  struct Call;

  void arrive(const std::shared_ptr<Call>& call);
  void finish(Call& call);
  void pause(Pod& pod, const Intent& intent);
  void begin_resume(Pod& pod, const Intent& intent) const;
  [[nodiscard]] Intent intent_of(const Host& host) const;

  World& world_;
  const Plan& plan_;
  Fleet& fleet_;
  Duration after_ = never;  // The shortest that any of its services has had.
  unsigned calls_ = 0;
};

}  // namespace rouse::activator::simulation
