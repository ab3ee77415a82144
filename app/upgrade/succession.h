#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/upgrade/inheritance.h"
#include "app/upgrade/old_generation.h"
#include "app/upgrade/predecessors.h"
#include "app/upgrade/successor.h"
#include "app/upgrade/systemd.h"

namespace rouse::app {

// How this process was started, for the next one to be started in the same way.
struct Origin {
  // Before there are threads or a log. `arguments` begin with the program's name.
  explicit Origin(std::vector<std::string> all_arguments);

  std::filesystem::path program;  // With its symlinks, which may lead to a new release by then.
  std::vector<std::string> arguments;
  Systemd systemd;
  std::optional<Inheritance> inheritance = Inheritance::find();
};

// This process's place among the generations of one rouse: it takes over from those before it, and
// hands over to the next. It lives on the control loop.
class Succession : NonCopyable {
 public:
  class Target : public OldGeneration::Target {
   public:
    // Why there can be no upgrade, or empty.
    [[nodiscard]] virtual std::string objection_to_upgrade() const = 0;
    // What is not the services': the sockets, and the answers to ACME's challenges.
    virtual void add_own_part_to(Handover& handover) const = 0;
    virtual void on_signal(int number) = 0;
    // Begins a plain stop, unless one is under way.
    virtual void stop() = 0;

   protected:
    ~Target() = default;  // NOLINT(*-shadowing-base-method): the two classes share only a name
  };

  // Who has taken over, or else why nobody has.
  using OnUpgraded =
      std::function<void(const message::Ready& ready, const std::optional<std::string>& failure)>;

  Succession(Loop& control, activator::Activator& activator, Origin& origin, Target& target);

  // In a new process, around the moment at which the file is applied. Each throws
  // std::runtime_error, and the old process then serves on.
  void take_over_services(const Handover& handover);
  void confirm(const Handover& handover);

  void upgrade(OnUpgraded on_end);
  // For a stop.
  void call_off_upgrade();

  Predecessors& predecessors() { return predecessors_; }
  // Null unless another process has taken over.
  OldGeneration* old_generation() { return old_generation_ ? &*old_generation_ : nullptr; }

 private:
  [[nodiscard]] std::string find_objection() const;
  [[nodiscard]] std::string find_hindrance() const;
  [[nodiscard]] bool stands_in() const;
  Parcel pack();
  void end_upgrade(Successor::Outcome outcome);

  Loop& control_;
  activator::Activator& activator_;
  Origin& origin_;
  Target& target_;
  Predecessors predecessors_;
  OnUpgraded on_upgraded_;
  std::optional<Successor> successor_;
  std::optional<OldGeneration> old_generation_;
};

}  // namespace rouse::app
