#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/model/config.h"
#include "config/testing/gateway.h"
#include "proxy/testing/two_services.h"

namespace rouse::app {

// From Gateway API's objects, through the translator and the proxy, to what clients and backends
// see. The Services are "web", "v2" and "v3".
class GatewayStage : public testing::Test, public config::gateway::TestGateways {
 protected:
  using FarEnd = proxy::test::FarEnd;
  using Message = proxy::test::Message;

  GatewayStage() {
    service("a", "v2");
    service("a", "v3");
    listen();
  }

  // Serves one port of the Gateway "a/g". Each service has a backend that answers HTTP.
  void start(uint16_t port = 80) {
    const config::RouteSet& set = translate();
    config::Config file =
        config::config_from("trusted_proxies: [10.9.0.0/16]\n" + proxy::test::web_service());
    file.listeners.front().gateway_port = fmt::format("Gateway/a/g:{}", port);
    file.services.clear();
    names_.clear();
    for (const auto& each : set.services) {
      file.services.push_back(*each);
      names_.push_back(std::get<config::Kubernetes>(each->driver).service);
    }
    rouse_.emplace(file, proxy::test::Rig::Options{
                             .change_routes = [&set](config::RouteSet& own) { own = set; }});
    for (const std::string& name : names_) {
      wake(name);
    }
    rouse_->serve = proxy::test::answer_with_port;
  }
  // The services must stay the same.
  void update() { rouse_->rig.set_routes(static_cast<const config::RouteSet&>(translate())); }

  void wake(const std::string& name) {
    rouse_->set_backends({static_cast<uint16_t>(place_of(name) + 1)}, place_of(name));
  }
  void put_to_sleep(const std::string& name) { rouse_->set_backends({}, place_of(name)); }
  [[nodiscard]] bool has_noticed(const std::string& name) const {
    return place_of(name) < names_.size() && rouse_->rig.has_noticed(place_of(name));
  }

  // A rule with one backend. `match` and `more` are the insides of YAML maps.
  static std::string rule_to(std::string_view name, std::string_view match = "",
                             std::string_view more = "") {
    return fmt::format("{{matches: [{{{}}}], backendRefs: [{{name: {}, port: 80}}], {}}}", match,
                       name, more);
  }
  static std::string prefix(std::string_view path) {
    return fmt::format("path: {{type: PathPrefix, value: '{}'}}", path);
  }

  // `url` is HOST/PATH, and each of `fields` ends in CRLF.
  static std::string request_for(std::string_view url, std::string_view fields = "",
                                 std::string_view method = "GET") {
    const size_t slash = url.find('/');
    return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", method, url.substr(slash),
                       url.substr(0, slash), fields);
  }
  static Message last_response_in(std::string_view bytes) {
    const auto all = proxy::test::read_http1_responses(bytes, [](const Message&) { return false; });
    return all.messages.empty() ? Message{} : all.messages.back();
  }
  Message fetch(std::string_view url, std::string_view fields = "",
                std::string_view method = "GET") {
    FarEnd& client = rouse_->connect(request_for(url, fields, method));
    rouse_->close(client);
    return last_response_in(client.input);
  }

  // The Service that has answered, or else the status.
  [[nodiscard]] std::string answerer(const Message& response) const {
    return response.status == 200 && response.body.size() == 1
               ? names_.at(static_cast<size_t>(response.body.front() - '1'))
               : std::to_string(response.status);
  }
  std::string ask(std::string_view url, std::string_view fields = "",
                  std::string_view method = "GET") {
    return answerer(fetch(url, fields, method));
  }

  [[nodiscard]] std::string name_of(const FarEnd& backend) const {
    return names_.at(backend.port - 1U);
  }
  [[nodiscard]] std::vector<Message> requests_at(const std::string& name) const {
    std::vector<Message> all;
    for (const FarEnd& backend : rouse_->backends) {
      if (name_of(backend) == name) {
        const auto own = proxy::test::read_http1_requests(backend.input).messages;
        all.insert(all.end(), own.begin(), own.end());
      }
    }
    return all;
  }

  std::optional<proxy::test::Fixture> rouse_;

 private:
  [[nodiscard]] size_t place_of(const std::string& name) const {
    return static_cast<size_t>(std::ranges::find(names_, name) - names_.begin());
  }

  std::vector<std::string> names_;
};

}  // namespace rouse::app
