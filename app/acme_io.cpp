#include "app/acme_io.h"

#include <sys/timerfd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/descriptor.h"
#include "base/event/background.h"
#include "base/event/poll.h"

namespace rouse::app {
namespace {

// The loop's own timers stand still during a suspend, and know nothing of the date.
class CalendarAlarm : NonCopyable {
 public:
  CalendarAlarm(Loop& loop, WallTime time, std::function<void()> on_ring)
      : ring_(loop, [this] { std::exchange(on_ring_, nullptr)(); }), on_ring_(std::move(on_ring)) {
    const Duration since_1970 = time.time_since_epoch();
    const itimerspec setting{
        .it_value = {.tv_sec = since_1970 / 1s, .tv_nsec = (since_1970 % 1s).count()}};
    if (!timer_ || ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
                                     &setting, nullptr) != 0) {
      // Descriptors have run out. Ringing early is harmless, and brings another try.
      ring_.start(std::min<Duration>(time - std::chrono::system_clock::now(), 1min));
      return;
    }
    poll_.emplace(loop, timer_.get(), [this](int /*events*/) {
      poll_->watch(0);
      ring_.start_soon();
    });
    poll_->watch(UV_READABLE);
  }

 private:
  Descriptor timer_{::timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)};
  std::optional<Poll> poll_;
  Timer ring_;
  std::function<void()> on_ring_;
};

}  // namespace

AcmeIo::Pending AcmeIo::set_alarm(WallTime time, std::function<void()> on_ring) {
  return std::make_shared<CalendarAlarm>(loop_, time, std::move(on_ring));
}

AcmeIo::Pending AcmeIo::send(const HttpRequest& request, HttpClient::OnDone on_done) {
  HttpRequest named = request;
  named.headers.emplace_back("User-Agent: rouse/" ROUSE_VERSION);  // RFC 8555, 6.1, demands one.
  http_ = http_ ? http_ : std::make_shared<HttpClient>(loop_);
  http_idle_.start(2 * request.timeout);
  struct Sent {
    std::shared_ptr<HttpClient> client;  // It must outlive the call.
    HttpClient::Call call;
  };
  return std::make_shared<Sent>(
      Sent{.client = http_, .call = http_->send(named, std::move(on_done))});
}

AcmeIo::Pending AcmeIo::offload(std::function<void()> work, std::function<void()> on_done) {
  return std::make_shared<Background<bool>>(
      loop_,
      [job = std::move(work)] {
        job();
        return true;
      },
      [done = std::move(on_done)](bool /*ran*/) { done(); });
}

}  // namespace rouse::app
