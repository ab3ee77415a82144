#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "activator/peers/signing_client.h"
#include "base/net/address.h"
#include "base/net/http_client.h"

namespace rouse::app {

// What the commands need of the admin API's SERVICE. Its text is as it came, controls and all.
struct ServiceView {
  std::string name;
  std::string namespace_name;
  std::string environment;
  std::string state;
  std::string why;
  unsigned desired = 0;
  unsigned ready = 0;
  size_t in_flight = 0;
  size_t held = 0;
  bool scaled = false;
  bool has_busy_checks = false;
  bool wake_pending = false;
  bool overdue = false;
  bool workload_at_zero = false;
  bool parked = false;
  std::string still_down;
  uint64_t good_wakes = 0;
  bool paused = false;  // Its backends may be.
  uint64_t resumes = 0;
  std::string last_resume;   // How long it took.
  std::string last_wake;     // "1.4 s (request 2 ms, ...)", if there was one and it did not fail.
  std::string pinned_until;  // A timestamp, or empty.
  std::string interception;  // "intercepted", "leaving" or empty.
  bool last_wake_failed = false;
  std::string failure;
  std::string failure_output;
};

struct ListView {
  std::vector<ServiceView> services;
  // A line on each replica that has refused a reload, or that could not be heard.
  std::vector<std::string> troubles;
};

struct OutputView {
  std::vector<std::string> lines;
  uint64_t missed = 0;
  std::string cursor;
};

struct ReloadView {
  std::string summary;
  std::vector<std::string> warnings;
};

struct ServiceFilter;

// The commands' side of the admin port. Each call blocks, and throws std::runtime_error with a
// message for the user.
class AdminClient {
 public:
  // rouse was asked, and has no such service or will not do it.
  struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  AdminClient(HostPort address, std::optional<std::string> token) : address_(std::move(address)) {
    if (token) {
      signer_.emplace(loop_, http_, *std::move(token));
    }
  }

  std::vector<ServiceView> services(Duration timeout = answer_timeout);
  ListView overview();
  std::string services_as_json(const ServiceFilter& filter, bool on_one_line);
  // A sentence on each certificate from ACME that is missing or failing.
  std::vector<std::string> certificate_troubles();
  // The Services of the Gateways that it serves.
  std::vector<std::string> gateway_services();
  // Here and below, a name may leave out a port that is the only one.
  ServiceView service(const std::string& name);
  // What follows the cursor, or all if that is empty.
  OutputView output(const std::string& name, const std::string& cursor);
  ServiceView wake(const std::string& name, const std::optional<std::string>& pin);
  // Each returns once the service has drained.
  ServiceView sleep(const std::string& name, bool force);
  ServiceView restart(const std::string& name, bool force);
  // The message of a Refusal from these two may have several lines.
  ReloadView reload();
  // Returns once the new process has taken over, with a sentence that says so.
  std::string upgrade();

 private:
  static constexpr Duration answer_timeout = 30s;

  HttpResponse send(const HttpRequest& request, const std::string& path);
  HttpResponse send_once(HttpRequest request, const std::string& path);
  std::string list(Duration timeout);
  std::string certificates();
  // These two give the body of a success.
  std::string ask_about(const std::string& name, const HttpRequest& request,
                        std::string_view action, std::string_view if_refused = {});
  std::string order(const std::string& path);
  [[noreturn]] void fail(const HttpResponse& response) const;

  HostPort address_;
  Loop loop_;
  HttpClient http_{loop_};
  std::optional<activator::SigningClient> signer_;  // If there is a token.
};

}  // namespace rouse::app
