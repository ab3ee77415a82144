#pragma once

#include <array>
#include <list>
#include <memory>
#include <optional>

#include "activator/gate/ticket.h"
#include "activator/service/registration.h"
#include "activator/testing/platform.h"
#include "activator/workload/workload.h"
#include "base/testing/clock.h"
#include "config/model/fwd.h"

namespace rouse::activator {

struct TestRequest final : Ticket::Holder {
  explicit TestRequest(Gate& gate, Ticket::Kind kind = Ticket::Kind::ordinary)
      : ticket(std::in_place, gate, *this, gate.worker().now(), kind) {
    ticket->enter(100);
  }

  void on_admitted(Backend& backend) override { port = backend.address().port; }
  void on_refused(Refusal why, Duration /*retry_after*/) override {
    refusal = why;
    ticket.reset();
  }
  void on_dismissed() override {
    if (!in_mid_response) {
      on_refused(Refusal::asleep, 0s);
    }
  }
  [[nodiscard]] std::optional<Visit> visit() const override { return sender; }
  [[nodiscard]] bool in_flight() const { return port && ticket; }

  bool in_mid_response = false;
  std::optional<Visit> sender;
  std::optional<uint16_t> port;
  std::optional<Refusal> refusal;
  std::optional<Ticket> ticket;
};

// A request that takes `length` once it has a backend.
struct TestJob {
  TestJob(Gate& gate, Duration time) : request(gate), length(time) {}

  TestRequest request;
  Duration length;
  std::optional<Instant> ends;
};

// A control loop and two workers, none of which moves unless it is told to.
struct TestThreads {
  TestThreads() {
    workloads.wall_time = [this] { return WallTime(now().time_since_epoch()); };
  }

  void settle() {
    while (threads[0].run_pending() || threads[1].run_pending() || threads[2].run_pending()) {
    }
  }
  void pass(Duration span, Duration step = 50ms) {
    for (Duration passed{}; passed < span; passed += step) {
      for (FakeClock& thread : threads) {
        thread.advance(step);
      }
      settle();
    }
  }
  Status status_of(Service& service) {
    Status result;
    service.inspect(Audience::machine, [&result](Status answer) { result = std::move(answer); });
    settle();
    return result;
  }
  [[nodiscard]] Instant now() const { return threads[0].now(); }
  // The context for the next service to be made, which runs on `platform`.
  const Context& on(FakePlatform& platform) {
    context.open_source = [&platform](const config::Service&) { return platform.source(); };
    return context;
  }

  std::array<FakeClock, 3> threads;
  Quota held_bytes{size_t{1} << 30};
  Quota backend_connections{0};
  Workloads workloads{threads[0]};
  Context context{.control = threads[0],
                  .workers = {&threads[1], &threads[2]},
                  .held_bytes = held_bytes,
                  .backend_connections = backend_connections,
                  .workloads = workloads};
};

}  // namespace rouse::activator
