#pragma once

#include "conformance/support/harness/harness.h"

// The usual ways to set up rouse with one service, "web". The arguments are one_service()'s.
namespace rouse::conformance {

// How long a test watches for something that must not happen.
inline constexpr Duration a_moment = 100ms;

inline constexpr size_t mebibyte = size_t{1} << 20;
// Far below a large body, and above what a sanitizer takes for code that runs for the first time.
inline constexpr size_t flat_memory = 16 * mebibyte;

// Top-level YAML for one listener on a free port, with `settings` in flow style.
inline std::string one_listener(const std::string& settings) {
  return "listeners: [{address: '127.0.0.1:0', " + settings + "}]\n";
}

// Both ends of a request that rouse has forwarded.
struct Ends {
  Connection client;
  Connection server;
};

// The test plays the backend.
struct Scripted {
  explicit Scripted(const std::string& settings = "", const std::string& top_level = "",
                    const Launch& launch = {})
      : rouse(one_service(backend.driver(), settings, top_level), launch) {}

  // Sends a Request or bytes from a new client. What arrives is left to be read.
  template <typename Message>
  Ends open(const Message& message) {
    Connection client = rouse.connect();
    client.send(message);
    return {.client = std::move(client), .server = backend.accept()};
  }

  // The same, but with the request read, so that it is the backend's turn.
  template <typename Message = Request>
  Ends ask(const Message& message = {}) {
    Ends ends = open(message);
    ends.server.read_request();
    return ends;
  }

  ScriptedBackend backend;
  Rouse rouse;
};

// A test_backend that is always up.
struct Served {
  explicit Served(const std::string& settings = "", const std::string& top_level = "")
      : rouse(one_service(backend.driver(), settings, top_level)) {}

  RunningBackend backend;
  Rouse rouse;
};

// A test_backend that rouse starts, and that listens only once the test has opened the gate.
struct Gated {
  explicit Gated(const std::string& settings = "", const std::string& top_level = "",
                 const Launch& launch = {})
      : rouse(one_service(journal.driver({"--listen-after", "gate"}), settings, top_level),
              launch) {}

  void open_gate() const { rouse.folder().write("gate", ""); }

  Journal journal;
  Rouse rouse;
};

// One request and its answer, over connections that are already there.
inline Response relay(Ends& ends, const Request& request = {}, const Response& response = {}) {
  ends.client.send(request);
  ends.server.read_request();
  ends.server.send(response);
  return ends.client.read_response(request.method);
}

// A POST that a journal can tell from any other, and whose body comes back.
inline Request numbered(size_t id, size_t body_size = 100) {
  return {.method = "POST",
          .target = "/echo",
          .headers = {{"X-Id", std::to_string(id)}},
          .body = pattern(body_size, id)};
}

// Those of the numbered requests below `count` that did not arrive exactly once and whole.
inline std::vector<size_t> misdelivered(const Journal& journal, size_t count) {
  std::vector<int> arrivals(count);
  std::vector<size_t> wrong;
  for (const Event& request : journal.events("request")) {
    const size_t id = std::stoul(request.id);
    ++arrivals.at(id);
    if (request.body != Digest::of(numbered(id).body)) {
      wrong.push_back(id);
    }
  }
  for (size_t id = 0; id < count; ++id) {
    if (arrivals[id] != 1) {
      wrong.push_back(id);
    }
  }
  return wrong;
}

}  // namespace rouse::conformance
