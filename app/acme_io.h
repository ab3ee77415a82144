#pragma once

#include <functional>
#include <memory>

#include "base/event/loop.h"
#include "base/net/http_client.h"
#include "certs/acme/io.h"

namespace rouse::app {

// The real calendar, network and disk. It is outside certs/, so that no unit test of that and no
// fuzz target can reach a CA.
class AcmeIo final : public certs::acme::Io {
 public:
  explicit AcmeIo(Loop& loop) : loop_(loop) {}

  [[nodiscard]] Clock& clock() override { return loop_; }
  [[nodiscard]] WallTime wall_time() const override { return std::chrono::system_clock::now(); }
  [[nodiscard]] Pending set_alarm(WallTime time, std::function<void()> on_ring) override;
  [[nodiscard]] Pending send(const HttpRequest& request, HttpClient::OnDone on_done) override;
  [[nodiscard]] Pending offload(std::function<void()> work, std::function<void()> on_done) override;

 private:
  Loop& loop_;
  // It keeps connections, since each new one loads the system's authorities. It goes once the
  // orders are done, so that none stays open for months.
  std::shared_ptr<HttpClient> http_;
  Timer http_idle_{loop_, [this] { http_.reset(); }};
};

}  // namespace rouse::app
