#pragma once

#include <functional>
#include <map>
#include <string>

#include "activator/activator.h"
#include "app/upgrade/link.h"
#include "config/model/limits.h"

namespace rouse::app {

// What is left for a process to do once another has taken over: it finishes its requests, with no
// time limit, on the backends that the other names. It ends by stopping the control loop.
//
// A shell, a container or a plain supervisor takes the exit of the process that it started for the
// end of rouse. That process therefore *stands in*: it stays, passes signals on, and exits with
// the last of its successors.
class OldGeneration : NonCopyable {
 public:
  class Target {
   public:
    // The first three are as in Shutdown::Target.
    [[nodiscard]] virtual const config::Timeouts& timeouts() const = 0;
    virtual void drain(std::function<void()> on_drained) = 0;
    virtual void stop_serving() = 0;
    // Leaves new connections to the successor, and calls back once the last has closed, unless
    // drain() comes first.
    virtual void make_way(std::function<void()> on_drained) = 0;

   protected:
    ~Target() = default;
  };

  OldGeneration(Loop& control, activator::Activator& activator, Descriptor link, bool stands_in,
                Target& target);

  // For SIGTERM and the like. One that does not stand in stops by itself, and a second time at
  // once.
  void on_signal(int number);
  // Whether it has outlived a rouse that has not ended well.
  [[nodiscard]] bool failed() const { return link_.closed() && !successor_exits_; }

 private:
  enum class Stage : uint8_t { finishing, stopping, reporting, done };

  struct Followed {
    activator::Gates* gates = nullptr;
    uint64_t serial = 0;  // The successor's, of the latest snapshot.
  };

  void follow(const std::string& name, Followed& followed);
  void take(message::Any news);
  static void take_snapshot(Followed& followed, activator::EndpointSnapshot snapshot);
  void refuse_requests(const std::string& service);
  void give_up_waiting();
  void report(const std::string& service, uint64_t id, std::function<void()> on_sent = [] {});
  void stop();
  void stop_alone();
  void finish();
  void await_exit();
  [[nodiscard]] bool runs_a_command() const;
  void reap() const;

  Loop& control_;
  const activator::Activator& activator_;
  Target& target_;
  bool stands_in_;
  // A signal until then was sent by someone who had not heard of the successor yet.
  Instant taken_for_rouse_until_ = std::chrono::steady_clock::now() + 1s;
  bool successor_exits_ = false;
  Stage stage_ = Stage::finishing;
  std::map<std::string, Followed> services_;
  GenerationLink link_;
  UvHandle<uv_signal_t> child_exits_;
  Timer drain_timer_{control_, [this] { finish(); }};
  Timer exit_timer_{control_, [this] { await_exit(); }};
};

}  // namespace rouse::app
