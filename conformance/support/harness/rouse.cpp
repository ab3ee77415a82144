#include "conformance/support/harness/rouse.h"

#include <csignal>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "conformance/support/harness/programs.h"

namespace rouse::conformance {
namespace {

constexpr std::string_view listener_announcement = "listening on ";

std::string with_free_ports(std::string yaml) {
  for (const std::string_view line : {"\nworkers: 2", "\nlisteners: [{address: '127.0.0.1:0'}]",
                                      "\nadmin: {address: '127.0.0.1:0'}"}) {
    if (("\n" + yaml).find(line.substr(0, line.find(' '))) == std::string::npos) {
      yaml += line;
    }
  }
  return yaml + "\n";
}

bool& default_busy_checks_are_off() {
  static bool off = false;
  return off;
}

std::string without_default_busy_checks(std::string yaml) {
  const std::string start = "defaults: {";
  const size_t place = ("\n" + yaml).find("\n" + start);
  return place == std::string::npos ? yaml + "\ndefaults: {busy: false}"
                                    : yaml.insert(place + start.size(), "busy: false, ");
}

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Fills the folder, and returns the command that runs rouse in it.
Arguments prepare_launch(const Folder& folder, const std::string& yaml, const Launch& launch) {
  folder.write(
      "rouse.yaml",
      with_free_ports(default_busy_checks_are_off() ? without_default_busy_checks(yaml) : yaml));
  for (const auto& [name, content] : launch.files) {
    folder.write(name, content);
  }
  return joined(joined(launch.prefix, {rouse_program()}), launch.arguments);
}

Environment with_own_state(Environment environment, const Folder& folder) {
  environment.emplace("XDG_STATE_HOME", folder.path() / "state");
  return environment;
}

}  // namespace

void turn_default_busy_checks_off() { default_busy_checks_are_off() = true; }

Rouse::Rouse(const std::string& yaml, const Launch& launch)
    : launch_(launch),
      child_(prepare_launch(folder_, yaml, launch), with_own_state(launch.environment, folder_),
             folder_.path()) {
  const bool settled =
      eventually([this] { return announced(listener_announcement, 0) || !running(); });
  const auto admin = announced("admin on ", 0);
  const auto listener = announced(listener_announcement, 0);
  if (!settled || !admin || !listener) {
    throw std::runtime_error("rouse did not start:\n" + log());
  }
  admin_ = *admin;
  first_listener_ = *listener;
}

Rouse::~Rouse() {
  if (!exit_judged_) {
    EXPECT_TRUE(running()) << "rouse exited before the end of the test";
    signal(SIGTERM);
    EXPECT_NO_THROW(EXPECT_EQ(child_.wait(2 * wait_limit), 0) << "rouse's exit status");
  }
  const std::string text = log();
  for (const std::string_view report : {"Sanitizer", "runtime error:"}) {
    EXPECT_EQ(text.find(report), std::string::npos) << "a sanitizer reported a fault in rouse";
  }
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    constexpr size_t shown = 32768;
    std::cerr << "rouse's log:\n" << text.substr(text.size() - std::min(text.size(), shown));
  }
}

SocketAddress Rouse::address(size_t listener) const {
  std::optional<SocketAddress> found;
  if (!eventually(
          [&] { return (found = announced(listener_announcement, listener)).has_value(); }) ||
      !found) {
    throw std::runtime_error("rouse has no such listener");
  }
  return *found;
}

std::string Rouse::url(std::string_view target) const {
  return "http://" + first_listener_.text() + std::string(target);
}

Connection Rouse::send(const Request& request) const {
  Connection connection = connect();
  connection.send(request);
  return connection;
}

Response Rouse::fetch(const Request& request) const { return connect().fetch(request); }

Response Rouse::admin(const Request& request) const { return connect_to(admin_).fetch(request); }

ServiceStatus Rouse::service(const std::string& name) const {
  const std::string target = "/v1/services/" + name;
  const Arguments curl{"curl", "-sS", "--noproxy", "*", "http://" + admin_.text() + target};
  const Json json = parse_json(launch_.prefix.empty()
                                   ? admin({.target = target}).body
                                   : run(joined(launch_.prefix, curl), launch_.environment).output);
  return {.state = json.at("state"),
          .desired = std::stoi(json.at("desired")),
          .ready = std::stoi(json.at("ready")),
          .in_flight = std::stoi(json.at("in_flight")),
          .held = std::stoi(json.at("held")),
          .why = json.at("why"),
          .all = json};
}

bool Rouse::becomes(std::string_view state, const std::string& name, Duration limit) const {
  return eventually([&] { return service(name).state == state; }, limit);
}

bool Rouse::holds(int requests, const std::string& name) const {
  return eventually([&] { return service(name).held == requests; });
}

bool Rouse::carries(int requests, const std::string& name) const {
  return eventually([&] { return service(name).in_flight == requests; });
}

bool Rouse::logs(std::string_view text, Duration limit) const {
  return eventually([&] { return log().find(text) != std::string::npos; }, limit);
}

size_t Rouse::open_descriptors() const {
  const std::filesystem::directory_iterator entries("/proc/" + std::to_string(pid()) + "/fd");
  return static_cast<size_t>(std::distance(begin(entries), end(entries)));
}

int Rouse::wait(Duration limit) {
  const int status = child_.wait(limit);
  exit_judged_ = true;
  return status;
}

std::optional<SocketAddress> Rouse::announced(std::string_view words, size_t index) const {
  const std::string text = log();
  size_t start = 0;
  for (size_t seen = 0; seen <= index; ++seen) {
    start = text.find(words, start);
    if (start == std::string::npos) {
      return std::nullopt;
    }
    start += words.size();
  }
  constexpr std::string_view after_scheme = "://";
  start = text.find(after_scheme, start);
  if (start == std::string::npos) {
    return std::nullopt;
  }
  start += after_scheme.size();
  const size_t end = text.find_first_of(" \"/\n", start);
  const auto address = HostPort::parse(text.substr(start, end - start));
  if (end == std::string::npos || !address) {
    return std::nullopt;
  }
  const Ip ip = Ip::parse(address->host).value_or(Ip());
  return SocketAddress{.ip = ip.is_unspecified() ? Ip::loopback_v4() : ip, .port = address->port};
}

size_t Rouse::process_status(std::string_view key) const {
  std::ifstream status("/proc/" + std::to_string(pid()) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) {
      return std::stoul(line.substr(key.size()));
    }
  }
  throw std::runtime_error("rouse is not running");
}

// Returned frames are kept aside too, by default up to 11 MiB for each thread.
Launch without_quarantine() {
  return {.environment = {{"ASAN_OPTIONS", "quarantine_size_mb=0:max_uar_stack_size_log=16"}}};
}

Launch on_a_faulty_machine() {
  const auto folder = std::filesystem::path(backend_program()).parent_path();
  return {.environment = {{"LD_PRELOAD", folder / "libmachine_faults.so"}}};
}

}  // namespace rouse::conformance
