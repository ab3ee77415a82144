#pragma once

#include <map>
#include <string>

#include "kube/testing.h"

namespace rouse::config {

// An API server that answers lists and opens watches by itself. The test gives each kind a name.
struct ScriptedCluster : kube::ScriptedApi {
  void serve(const std::string& kind, const Exchange& exchange) {
    ++asked[kind];
    if (const auto failure = failures.find(kind); failure != failures.end()) {
      ++failed;
      exchange.reply(failure->second, "{}");
    } else if (exchange.target.find("watch=true") == std::string::npos) {
      exchange.reply(200, list("1", items[kind]));
    } else {
      exchange.begin_stream();
      watches.insert_or_assign(kind, exchange);
    }
  }

  void put(const std::string& kind, const std::string& object, const char* type = "MODIFIED") {
    wait_until([&] { return watches.contains(kind); });
    watches.at(kind).chunk(event(type, object));
  }

  std::map<std::string, std::string> items;  // Of each list.
  std::map<std::string, int> failures;       // A status in place of the list or the watch.
  std::map<std::string, int> asked;
  int failed = 0;
  std::map<std::string, Exchange> watches;
};

}  // namespace rouse::config
