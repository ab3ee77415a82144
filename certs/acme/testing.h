#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/testing/clock.h"
#include "certs/acme/io.h"

namespace rouse::certs::acme {

// A calendar that the test moves, and a network that leads only to `server`.
class FakeIo final : public Io {
 public:
  [[nodiscard]] Clock& clock() override { return fake_clock; }
  [[nodiscard]] WallTime wall_time() const override {
    return boot_ + fake_clock.now().time_since_epoch();
  }

  [[nodiscard]] Pending set_alarm(WallTime time, std::function<void()> on_ring) override {
    auto alarm = later(time - wall_time(), std::move(on_ring));
    alarm_ = alarm;
    ++alarms_set;
    return alarm;
  }
  [[nodiscard]] Pending send(const HttpRequest& request, HttpClient::OnDone on_done) override {
    const std::optional<HttpResponse> response = server(request);
    return later(response ? 10ms : request.timeout, [response, done = std::move(on_done)] {
      done(response.value_or(
          HttpResponse{.error = HttpResponse::Error::timeout, .error_text = "timed out"}));
    });
  }
  [[nodiscard]] Pending offload(std::function<void()> work,
                                std::function<void()> on_done) override {
    return later(1ms, [job = std::move(work), done = std::move(on_done)] {
      job();
      done();
    });
  }

  // As a suspend or an operator does it: the timers notice nothing.
  void move_calendar(Duration span) {
    boot_ += span;
    if (const auto alarm = alarm_.lock(); alarm && alarm->timer.running()) {
      alarm->timer.start_soon();
    }
  }

  FakeClock fake_clock;
  std::function<std::optional<HttpResponse>(const HttpRequest&)> server;  // Unset: it is silent.
  size_t alarms_set = 0;

 private:
  struct Later {
    Later(Clock& clock, std::function<void()> task)
        : callback(std::move(task)), timer(clock, [this] { std::exchange(callback, nullptr)(); }) {}

    std::function<void()> callback;
    Timer timer;
  };

  std::shared_ptr<Later> later(Duration wait, std::function<void()> task) {
    auto made = std::make_shared<Later>(fake_clock, std::move(task));
    made->timer.start(wait);
    return made;
  }

  WallTime boot_ = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  std::weak_ptr<Later> alarm_;
};

}  // namespace rouse::certs::acme
