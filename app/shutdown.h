#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "activator/activator.h"
#include "base/event/loop.h"
#include "base/time/backoff.h"
#include "base/time/throttle.h"
#include "config/model/limits.h"
#include "proxy/transport/cut_log.h"

namespace rouse::app {

// The stages between a signal and the exit: linger, drain the connections, stop the backends. It
// ends by stopping the control loop.
class Shutdown : NonCopyable {
 public:
  // What it stops. The steps come in this order, each at most once.
  class Target {
   public:
    [[nodiscard]] virtual const config::Timeouts& timeouts() const = 0;
    // Tells the world that requests should go elsewhere, and ends all that is only for the future.
    virtual void step_down() = 0;
    // Whether new connections must still be accepted, though `timeouts.linger` has passed. It is
    // asked until it says no, for at most `timeouts.drain`.
    [[nodiscard]] virtual bool still_sent_connections() const = 0;
    // Stops accepting, and calls back once the last connection has closed.
    virtual void drain(std::function<void()> on_drained) = 0;
    // Ends the requests that are left.
    virtual void stop_serving() = 0;

   protected:
    ~Target() = default;
  };

  Shutdown(Loop& control, activator::Activator& activator, proxy::CutLog& cuts, Target& target)
      : control_(control), activator_(activator), cuts_(cuts), target_(target) {}

  [[nodiscard]] bool begun() const { return stage_ != Stage::serving; }
  // The first begins it, and each later one cuts the present wait short.
  void on_signal();

 private:
  enum class Stage : uint8_t { serving, lingering, draining, stopping, forced };

  void begin();
  void advance();
  void drain();
  void look_for_work();
  void note_work(const activator::Status& status);
  void stop_serving();
  void force();

  Loop& control_;
  activator::Activator& activator_;
  proxy::CutLog& cuts_;
  Target& target_;
  Stage stage_ = Stage::serving;
  Instant stage_ends_;
  bool drained_ = false;
  // The services with a busy backend that has requests. The drain goes on for as long as there is
  // one, since many a backend drops its work when the request is cut.
  std::set<std::string> at_work_;
  size_t looks_under_way_ = 0;
  Throttle work_notices_{1min};
  Backoff waits_{1ms, 50ms};
  Timer timer_{control_, [this] { advance(); }};
};

}  // namespace rouse::app
