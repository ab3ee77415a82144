#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/net/address.h"
#include "conformance/support/harness/child.h"
#include "conformance/support/harness/message.h"

// The tests' side of test_backend. Its flags and routes are in backend/options.h and routes.h.
namespace rouse::conformance {

// A line of the journal, which backend/record.h describes.
struct Event {
  Instant time;
  pid_t pid = 0;
  std::string kind;

  // Only where it is about a request.
  std::string id;
  std::string method;
  std::string target;
  Digest body;
};

std::vector<Event> parse_journal(std::string_view text);

// What every run of a backend did. Declare it before the Rouse that starts them.
class Journal {
 public:
  [[nodiscard]] std::string path() const { return folder_.path() / "journal"; }
  // Runs a test_backend that writes here.
  [[nodiscard]] Arguments command(const Arguments& flags = {}) const;
  // For a service's YAML: `process: {command: [...]}`.
  [[nodiscard]] std::string driver(const Arguments& flags = {}) const;

  [[nodiscard]] std::vector<Event> events() const { return parse_journal(folder_.read("journal")); }
  [[nodiscard]] std::vector<Event> events(std::string_view kind) const;
  [[nodiscard]] size_t count(std::string_view kind) const { return events(kind).size(); }
  // The first of that kind, or a later one. Throws if it does not come.
  Event wait_for(std::string_view kind, size_t index = 0) const;  // NOLINT(*-use-nodiscard)
  // The most requests that any one backend has had at once.
  [[nodiscard]] int most_at_once() const;

 private:
  Folder folder_;
};

// A test_backend that the test runs itself, and that listens once this is constructed.
class RunningBackend {
 public:
  explicit RunningBackend(const Arguments& flags = {});

  [[nodiscard]] const Journal& journal() const { return journal_; }
  [[nodiscard]] pid_t pid() const { return child_.pid(); }
  [[nodiscard]] const SocketAddress& address() const { return address_; }
  // For a service's YAML: `static: {endpoints: ["127.0.0.1:PORT"]}`.
  [[nodiscard]] std::string driver() const;

 private:
  Journal journal_;
  Child child_;
  SocketAddress address_{.ip = Ip::loopback_v4()};
};

// ["a", "b"], with each word quoted.
std::string yaml_list(const Arguments& words);
// For a service's YAML: `process: {command: [...]}`.
std::string process_driver(const Arguments& command);

}  // namespace rouse::conformance
