#include "activator/drivers/process.h"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "activator/drivers/local_port.h"
#include "activator/drivers/process_tree.h"
#include "base/text.h"

namespace rouse::activator {
namespace {

// The length of the "${PORT}" or "$PORT" that `text` starts with, or 0.
size_t port_reference_size(std::string_view text) {
  constexpr std::string_view braced = "${PORT}";
  constexpr std::string_view bare = "$PORT";
  if (!text.starts_with(bare)) {
    return text.starts_with(braced) ? braced.size() : 0;
  }
  const char next = text.size() > bare.size() ? text[bare.size()] : ' ';
  return is_alphanumeric(next) || next == '_' ? 0 : bare.size();
}

std::string with_port(std::string_view text, std::string_view port) {
  std::string filled;
  while (!text.empty()) {
    const size_t reference = port_reference_size(text);
    filled += reference != 0 ? port : text.substr(0, 1);
    text.remove_prefix(std::max<size_t>(reference, 1));
  }
  return filled;
}

Invocation invocation_of(const config::Process& settings, uint16_t port_number) {
  const std::string port = std::to_string(port_number);
  Invocation invocation{.directory = settings.directory};
  if (const auto* script = std::get_if<std::string>(&settings.command)) {
    invocation.arguments = {"/bin/sh", "-c", *script};
  } else {
    invocation.arguments = std::get<std::vector<std::string>>(settings.command);
  }
  for (std::string& argument : invocation.arguments) {
    argument = with_port(argument, port);
  }
  for (const auto& [name, value] : settings.env) {
    invocation.env[name] = with_port(value, port);
  }
  invocation.env["PORT"] = port;
  if (!settings.directory.empty()) {
    invocation.env.emplace("PWD", settings.directory);
  }
  return invocation;
}

class ProcessDriver final : public Driver {
 public:
  ProcessDriver(Loop& loop, const config::Service& service)
      : loop_(loop),
        log_(service.name),
        settings_(std::get<config::Process>(service.driver)),
        probe_(probe_for(service)),
        protocol_(service.protocol.value_or(config::Protocol::http1)) {
    update();
  }

  void resize(unsigned from, unsigned to) override {
    if (from == size_ && !shut_down_) {
      size_ = std::min(to, 1U);
      failure_.reset();
      update();
    }
  }

  void give_up(const std::string& cause) override {
    const bool started = copy_ && !copy_->tree.stopping();
    on_failure({.cause = cause, .output = started ? copy_->tree.output_tail() : ""});
  }

  void shut_down() override {
    shut_down_ = true;
    size_ = 0;
    update();
  }

  [[nodiscard]] bool delays_exit() const override { return copy_.has_value(); }

 private:
  // One running copy of the service. It keeps its place and its port until all of it has gone.
  struct Copy {
    explicit Copy(ProcessDriver& driver)
        : id(std::to_string(++driver.copies_started_)),
          port(driver.settings_.port),
          tree(driver.loop_, driver.log_, invocation_of(driver.settings_, port.number()),
               driver.settings_.stop_timeout,
               {.on_failure = [&driver](Failure failure) { driver.on_failure(std::move(failure)); },
                .on_gone = [&driver] { driver.on_gone(); }}) {}

    std::string id;
    LocalPort port;
    ProcessTree tree;
  };

  void on_failure(Failure failure) {
    size_ = 0;
    failure_ = std::move(failure);
    update();
  }

  void on_gone() {
    copy_.reset();
    update();
  }

  void update() {
    if (size_ == 0 && copy_) {
      copy_->tree.stop();
    } else if (size_ != 0 && !copy_) {
      try {
        copy_.emplace(*this);
      } catch (const std::runtime_error& error) {
        size_ = 0;
        failure_ = {.cause = error.what()};
      }
    }
    publish(current_report());
  }

  [[nodiscard]] Report current_report() const {
    Report next{.synced = true, .size = size_, .failure = failure_};
    if (copy_ && copy_->tree.stopping()) {
      next.stopping = 1;
      next.obstacle = size_ != 0 ? "the previous process has not exited yet" : "";
    } else if (copy_) {
      next.instances = {{.id = copy_->id,
                         .addresses = copy_->port.addresses(),
                         .probe = probe_,
                         .protocol = protocol_}};
    }
    return next;
  }

  Loop& loop_;
  Log log_;
  config::Process settings_;
  Probe probe_;
  config::Protocol protocol_;
  unsigned size_ = 0;
  bool shut_down_ = false;
  uint64_t copies_started_ = 0;
  std::optional<Failure> failure_;
  std::optional<Copy> copy_;
};

}  // namespace

std::unique_ptr<Driver> make_process_driver(Loop& loop, const config::Service& service) {
  return std::make_unique<ProcessDriver>(loop, service);
}

}  // namespace rouse::activator
