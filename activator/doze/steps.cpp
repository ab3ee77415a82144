#include "activator/doze/steps.h"

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "activator/drivers/commands/command_run.h"
#include "activator/drivers/local/local_driver.h"
#include "activator/probe/backend_request.h"
#include "base/log/log.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

class RunningDozeSteps final : public DozeSteps {
 public:
  RunningDozeSteps(Loop& loop, HttpClient& http, Order order, std::function<void(Outcome)> on_done)
      : loop_(loop),
        http_(http),
        order_(std::move(order)),
        on_done_(std::move(on_done)),
        log_(order_.settings->name) {
    if (auto* driver = dynamic_cast<LocalDriver*>(order_.target)) {
      driver_ = driver->shared_from_this();
    }
    take_next();
  }

  ~RunningDozeSteps() override {
    if (command_) {
      command_->kill();
    }
  }

 private:
  static constexpr size_t longest_answer = size_t{1} << 20;

  void take_next() {
    if (taken_ == order_.steps.size()) {
      on_done_({});
    } else {
      std::visit([this](const auto& step) { this->take(step); }, order_.steps[taken_++]);
    }
  }

  void fail(Failure failure, bool refused) {
    on_done_({.failure = std::move(failure), .untouched = refused && taken_ == 1});
  }

  void lose_track(std::string cause) {
    on_done_({.failure = Failure{.cause = std::move(cause)}, .open_ended = true});
  }

  void take(const config::Doze::Post& post) {
    const std::string name = "POST " + without_secrets(post.target);
    if (!order_.address) {
      fail({.cause = name + " cannot be sent, since the backend has no address"}, true);
      return;
    }
    call_ = http_.send(request_for(post),
                       [this, name](const HttpResponse& answer) { judge(name, answer); });
  }

  [[nodiscard]] HttpRequest request_for(const config::Doze::Post& post) const {
    const config::Service& service = *order_.settings;
    HttpRequest request =
        backend_request(*order_.address, service.tls.has_value(),
                        service.tls ? service.server_name() : std::nullopt, post.target);
    request.method = "POST";
    request.headers = {"Content-Length: 0", "User-Agent: rouse-doze"};
    for (const auto& [name, value] : service.ready.headers) {
      if (equal_ignoring_case(name, "user-agent")) {
        std::erase(request.headers, "User-Agent: rouse-doze");
      }
      request.headers.push_back(fmt::format("{}: {}", name, value));
    }
    // On a kept connection, libcurl might send it twice.
    request.own_connection = true;
    request.http2 = order_.protocol == config::Protocol::http2;
    request.connect_timeout = service.timeouts.connect;
    request.response_limit = longest_answer;
    return request;
  }

  // The step lasts until its answer has ended, since a backend may send the head first.
  void judge(const std::string& name, const HttpResponse& answer) {
    const std::string status = fmt::format("{} answered {}", name, answer.status);
    const std::string error = fmt::format("{} failed: {}", name, answer.error_text);
    if (answer.status == 502 || answer.status == 504) {
      lose_track(status);  // So has a proxy in front of the backend.
    } else if (answer.status != 0 && answer.status / 100 != 2) {
      fail({.cause = status}, answer.status < 500 || answer.status == 501);
    } else if (answer.error == HttpResponse::Error::refused) {
      fail({.cause = error}, true);
    } else if (answer.error == HttpResponse::Error::other && order_.settings->tenancy) {
      // libcurl's words may quote an answer from what only rouse can reach, and a tenant reads it.
      lose_track(name + " got no whole answer of at most 1 MiB");
    } else if (answer.error != HttpResponse::Error::none) {
      lose_track(error);
    } else {
      take_next();
    }
  }

  void take(const config::Command& command) {
    auto invocation = driver_ ? driver_->invocation_for(order_.replica.key, command) : std::nullopt;
    if (!invocation) {
      fail({.cause = "a command cannot be run, since the backend has ended"}, true);
      return;
    }
    std::string name = std::holds_alternative<std::string>(command)
                           ? "the command"
                           : "the command " + invocation->program_name();
    if (order_.steps.size() > 1) {
      name += fmt::format(" (step {})", taken_);
    }
    command_.emplace(loop_, log_, *driver_->output(),
                     CommandRun::Order{std::move(name), std::move(*invocation), never},
                     [this](const std::optional<Failure>& failure) {
                       failure ? fail(*failure, true) : take_next();
                     });
  }

  Loop& loop_;
  HttpClient& http_;
  Order order_;
  std::function<void(Outcome)> on_done_;
  Log log_;
  std::shared_ptr<LocalDriver> driver_;  // Null for pods, which have no commands.
  size_t taken_ = 0;                     // With the step that is under way.
  HttpClient::Call call_;
  std::optional<CommandRun> command_;
};

}  // namespace

std::unique_ptr<DozeSteps> start_doze_steps(Loop& loop, HttpClient& http, DozeSteps::Order order,
                                            std::function<void(DozeSteps::Outcome)> on_done) {
  return std::make_unique<RunningDozeSteps>(loop, http, std::move(order), std::move(on_done));
}

}  // namespace rouse::activator
