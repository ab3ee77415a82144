#pragma once

#include <deque>
#include <functional>
#include <stdexcept>
#include <string>

#include "base/net/http_client.h"
#include "base/testing/clock.h"
#include "base/testing/server.h"

namespace rouse::kube {

// An API server that a test plays, for what a real one will not do on demand.
struct ScriptedApi {
  using Exchange = ScriptedServer::Exchange;

  // The oldest request that has not been taken. Throws if none comes.
  Exchange next() {
    wait_until([this] { return !requests.empty(); });
    Exchange exchange = requests.front();
    requests.pop_front();
    return exchange;
  }

  void wait_until(const std::function<bool()>& done) {
    if (!run_until(loop, done)) {
      throw std::runtime_error("what the test waited for did not happen");
    }
  }

  static std::string list(std::string_view version, std::string_view items = {},
                          std::string_view next_page = {}) {
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                       version, next_page, items);
  }
  static std::string event(std::string_view type, std::string_view object) {
    return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
  }
  static std::string scale(int version, int size) {
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"spec":{{{}}}}})", version,
                       size == 0 ? "" : fmt::format("\"replicas\":{}", size));
  }

  Loop loop;
  std::deque<Exchange> requests;
  // Sees each request first, and tells whether it has dealt with it.
  std::function<bool(const Exchange&)> handle = [](const Exchange&) { return false; };
  ScriptedServer server{loop, [this](const Exchange& exchange) {
                          if (!handle(exchange)) {
                            requests.push_back(exchange);
                          }
                        }};
  HttpClient http{loop};
};

}  // namespace rouse::kube
