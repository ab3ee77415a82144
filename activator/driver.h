#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "activator/probe.h"
#include "base/address.h"
#include "base/pinned.h"

namespace rouse::activator {

// A running copy of a service that may be given requests. One that is stopping, or that its
// platform says must not serve, is not listed.
struct Instance {
  // Never reused for another run: a restarted process or container has a new one.
  std::string id;
  // Where it may be listening. The first at which the probe passes is used; without one, the first.
  std::vector<SocketAddress> addresses;
  // It is ready once this has passed, or as soon as it is listed without one.
  std::optional<Probe> probe;
  config::Protocol protocol = config::Protocol::http1;

  bool operator==(const Instance&) const = default;
};

struct Failure {
  std::string cause;   // A clause for people: "the command exited with status 1".
  std::string output;  // The last lines that the backend printed, if known.

  bool operator==(const Failure&) const = default;
};

// All that a driver knows.
struct Report {
  // The first look is complete, whatever it found. This never becomes false again.
  bool synced = false;
  // What follows may be out of date, so nothing may be stopped because of it.
  bool stale = false;
  // The number of backends that are meant to run, whoever asked for them, if known.
  std::optional<unsigned> size;
  // A resize() is under way. A shrink is until its victims have left `instances`.
  bool resizing = false;
  // Backends that have been told to stop and have not yet gone.
  unsigned stopping = 0;
  std::vector<Instance> instances;
  // What is being waited for, as a clause: "pod web-6f9 is unschedulable: insufficient cpu".
  std::string obstacle;
  // Waiting is of no use. With a size of 0 it is why the last backend ended or could not be asked
  // for, and the next resize() clears it.
  std::optional<Failure> failure;

  bool operator==(const Report&) const = default;
};

// Reports a service's backends and carries out a size. It decides nothing, and lives on the
// control loop.
class Driver : Pinned {
 public:
  virtual ~Driver() = default;

  // One attempt to change the size from `from` to `to`. If the size turns out not to be `from`, it
  // is left alone and reported. On return the report has either `resizing` or the outcome. Never
  // called while `resizing`.
  virtual void resize(unsigned from, unsigned to) = 0;

  // What is starting will not become ready. A driver whose platform would never replace it stops
  // it, and reports a size of 0 with this failure.
  virtual void give_up(const std::string& /*cause*/) {}

  // rouse is about to exit. What must not outlive it is stopped, and counted in `stopping`.
  virtual void shut_down() {}
  // Whether rouse's exit must still wait for this driver.
  [[nodiscard]] virtual bool delays_exit() const { return false; }

  [[nodiscard]] const Report& report() const { return report_; }
  // `callback` may come from inside any call to the driver, so it must only take note.
  void on_change(std::function<void()> callback) { on_change_ = std::move(callback); }

 protected:
  void publish(Report report) {
    if (report != report_) {
      report_ = std::move(report);
      on_change_();
    }
  }

 private:
  Report report_;
  std::function<void()> on_change_ = [] {};
};

}  // namespace rouse::activator
