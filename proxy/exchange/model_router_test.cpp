#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/route_options.h"
#include "proxy/testing/two_services.h"

namespace rouse::proxy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* alpha_route = "routes: [{path: /v1, model: [org/alpha, a]}]";
constexpr const char* beta_route = "routes: [{path: /v1, model: b}]";
constexpr const char* key_of_alpha = "Authorization: Bearer ka\r\n";

// Three services, whose backends have the ports 1, 2 and 3.
config::Config three_models(std::string_view first = alpha_route,
                            std::string_view second = beta_route,
                            std::string_view third = "routes: [{path: /}]",
                            std::string_view top_level = "") {
  return config::config_from(fmt::format(R"(services:
  s1: {{process: {{command: [x]}}, {}}}
  s2: {{process: {{command: [x]}}, {}}}
  s3: {{process: {{command: [x]}}, {}}}
{}
)",
                                         first, second, third, top_level));
}

// The services get these keys in their order. An empty one leaves its service open.
config::Config keyed_by(const std::vector<std::string>& keys,
                        config::Config config = three_models()) {
  for (size_t place = 0; place < keys.size(); ++place) {
    if (!keys[place].empty()) {
      config.services[place].route_options.edit().auth = {
          .keys = config::KeyAuth{.keys = {.text = SharedText(keys[place])}}};
    }
  }
  return config;
}

std::string chat_head(size_t length, std::string_view fields = "",
                      std::string_view target = "/v1/chat") {
  return fmt::format("POST {} HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n{}\r\n", target, length,
                     fields);
}

std::string naming(std::string_view model, size_t padding = 0) {
  return fmt::format(R"({{"image": "{}", "model": "{}"}})", std::string(padding, 'i'), model);
}

struct ServingModels : Fixture {
  explicit ServingModels(const config::Config& config = three_models(),
                         const Rig::Options& options = {})
      : Fixture(config, options) {
    serve = answer_with_port;
    set_backends({2}, 1);
    set_backends({3}, 2);
  }

  // The port of the backend that has answered, or else rouse's verdict.
  static std::string fate_at(const FarEnd& client) {
    const std::string verdict = verdict_at(client);
    return verdict == "200" ? responses_at(client).back().body : verdict;
  }
  std::string post(const std::string& body, std::string_view fields = "",
                   std::string_view target = "/v1/chat") {
    return fate_at(connect(chat_head(body.size(), fields, target) + body));
  }
  std::string get(std::string_view target, std::string_view fields = "") {
    return fate_at(connect(fmt::format("GET {} HTTP/1.1\r\nHost: h\r\n{}\r\n", target, fields)));
  }
  // In chunks, so that it could need all the room that a body may have.
  FarEnd& begin_upload(const std::string& body, std::string_view target = "/v1/chat") {
    return connect(fmt::format(
        "POST {} HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n", target,
        body.size(), body));
  }
  FarEnd& upload(const std::string& body, std::string_view target = "/v1/chat") {
    FarEnd& client = begin_upload(body, target);
    send(client, "0\r\n\r\n");
    return client;
  }
  [[nodiscard]] Message answer() const { return responses_at(clients.back()).back(); }
  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(answer().body); }
  // Each as "NAME STATE".
  std::vector<std::string> listed(std::string_view fields = "") {
    EXPECT_EQ(get("/v1/models", fields), "200 model_list");
    std::vector<std::string> models;
    const nlohmann::json list = json();
    for (const auto& model : list.at("data")) {
      models.push_back(model.value("id", "") + " " + model.value("state", ""));
    }
    return models;
  }
  // The latest that the backend with that port has got.
  [[nodiscard]] Message request_at(uint16_t port) const {
    Message latest;
    for (const FarEnd& backend : backends) {
      latest = backend.port == port ? read_http1_requests(backend.input).messages.back() : latest;
    }
    return latest;
  }
  [[nodiscard]] bool none_has_noticed() const {
    return !rig.has_noticed(0) && !rig.has_noticed(1) && !rig.has_noticed(2);
  }
};

TEST(ModelRouter, GoesByANameOrAnAliasAndLeavesTheBodyAlone) {
  ServingModels fixture;
  const std::string body = R"( {"x": {"model": "b"}, "model":"org\/alpha"} )";
  EXPECT_EQ(fixture.post(body), "1");
  EXPECT_EQ(fixture.request_at(1).body, body);
  EXPECT_EQ(fixture.post(naming("a")), "1");
  EXPECT_EQ(fixture.post(naming("b")), "2");
  EXPECT_EQ(fixture.post("--x\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nb\r\n--x--",
                         "Content-Type: multipart/form-data; boundary=x\r\n"),
            "2");
  EXPECT_EQ(fixture.post(naming("b"), "Content-Type: application/x-www-form-urlencoded\r\n"), "2");
  EXPECT_EQ(fixture.request_at(2).field("content-type"), "application/json");
  EXPECT_EQ(fixture.post(naming("b"), "", "/other"), "3");
  const FarEnd& client = fixture.connect_http2(
      write_frame(FrameType::headers, end_headers, 1,
                  ":method POST\n:scheme http\n:authority h\n:path /v1/chat\n") +
      write_frame(FrameType::data, 0, 1, R"({"mod)") +
      write_frame(FrameType::data, end_stream, 1, R"(el":"b"})"));
  EXPECT_EQ(ServingModels::fate_at(client), "2");
}

TEST(ModelRouter, RefusesInOpenAisFormAndWakesNothing) {
  ServingModels fixture;
  EXPECT_EQ(fixture.post(naming(R"(\"<\n)")), "404 model_not_found");
  EXPECT_EQ(fixture.answer().field("content-type"), "application/json");
  EXPECT_THAT(fixture.json()["error"].value("message", ""), HasSubstr("\"<\n"));
  for (const char* body : {"{}", "", "hello", R"({"model": 1})"}) {
    EXPECT_EQ(fixture.post(body), "404 model_not_found") << body;
  }
  EXPECT_THAT(fixture.answer().body, HasSubstr("has no `model`"));
  fixture.post(naming(std::string(257, 'n')));
  EXPECT_THAT(fixture.answer().body, HasSubstr("longer than 256 bytes"));
  EXPECT_EQ(fixture.get("/v1/chat?model=%FF"), "404 model_not_found");
  EXPECT_EQ(fixture.json()["error"]["code"], "model_not_found");
  EXPECT_EQ(fixture.post(R"({"model":"a","x":")" + std::string(200'000, 'x') + R"(","model":"b"})"),
            "400 bad_request");
  EXPECT_EQ(fixture.post(R"({"model":"a")"), "400 bad_request");
  EXPECT_EQ(fixture.post(naming("a"), "", "/v1/chat?model=b"), "400 bad_request");
  EXPECT_EQ(fixture.get("/v1/chat?model=a&model=b"), "400 bad_request");
  EXPECT_EQ(fixture.post(naming("a"), "Content-Type: a/b\r\nContent-Type: c/d\r\n"),
            "400 bad_request");
  EXPECT_EQ(fixture.post(naming("a"), "Content-Encoding: gzip\r\n"), "415 bad_request");
  EXPECT_EQ(verdict_at(fixture.connect(chat_head(ScanRoom::largest_body + 1))), "413 too_large");
  EXPECT_TRUE(fixture.none_has_noticed());

  fixture.set_backends({});
  fixture.post(naming("a"));
  fixture.time_until_answered(fixture.clients.back());
  EXPECT_EQ(verdict_at(fixture.clients.back()), "504 hold_timeout");
  EXPECT_EQ(fixture.json()["error"]["type"], "server_error");
}

TEST(ModelRouter, RewritesOnlyTheModel) {
  ServingModels fixture(three_models(std::string(alpha_route) + ", rewrite: {model: x/long one}"));
  EXPECT_EQ(fixture.post(R"({"model" : "a", "n": "a", "model":"a"})", "Content-MD5: x\r\n"), "1");
  EXPECT_EQ(fixture.request_at(1).body,
            R"({"model" : "x/long one", "n": "a", "model":"x/long one"})");
  EXPECT_EQ(fixture.request_at(1).field("content-md5"), "");
  EXPECT_EQ(fixture.post(naming("a", 300'000)), "1");
  EXPECT_TRUE(fixture.request_at(1).body == naming("x/long one", 300'000));
  fixture.get("/v1/realtime?v=1&model=a", "Connection: Upgrade\r\nUpgrade: websocket\r\n");
  EXPECT_THAT(fixture.backends.back().input, HasSubstr("/v1/realtime?v=1&model=x%2Flong%20one "));
}

TEST(ModelRouter, AsksForTheBodyItselfAndKeepsTrailers) {
  ServingModels fixture;
  FarEnd& client = fixture.connect(
      "POST /v1/chat HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n"
      "Transfer-Encoding: chunked\r\n\r\n");
  EXPECT_EQ(client.input, "HTTP/1.1 100 Continue\r\n\r\n");
  const std::string body = naming("b", 200'000);
  fixture.send(client, fmt::format("{:x}\r\n{}\r\n0\r\nX-Sum: 1\r\n\r\n", body.size(), body));
  EXPECT_EQ(ServingModels::fate_at(client), "2");
  EXPECT_TRUE(fixture.request_at(2).body == body);
  EXPECT_EQ(fixture.request_at(2).field("expect"), "");
  EXPECT_TRUE(fixture.backends.back().input.ends_with("X-Sum: 1\r\n\r\n"));
}

TEST(ModelRouter, ARouteOfTheSamePathWithoutAModelGetsTheRest) {
  ServingModels fixture(three_models(alpha_route, beta_route, "routes: [{path: /v1}]"));
  EXPECT_EQ(fixture.post(naming("b")), "2");
  EXPECT_EQ(fixture.post(naming("other")), "3");
  EXPECT_EQ(fixture.post(std::string(300'000, 'x')), "3");
  EXPECT_EQ(fixture.request_at(3).body.size(), 300'000);
  EXPECT_EQ(fixture.get("/v1/files"), "3");
  EXPECT_EQ(fixture.get("/v1/models/other"), "3");
  EXPECT_EQ(fixture.post(R"({"model":"a","model":"b"})"), "400 bad_request");
  EXPECT_THAT(fixture.listed(), ElementsAre("org/alpha awake", "b awake"));
}

TEST(ModelRouter, ListsEveryModelUnderThePathWithItsState) {
  ServingModels fixture(
      three_models("routes: [{path: /v1, methods: [POST], model: [org/alpha, a]}]",
                   "routes: [{path: /v1/embeddings, model: b}]"));
  fixture.set_backends({}, 1);
  EXPECT_THAT(fixture.listed(), ElementsAre("org/alpha awake", "b asleep"));
  for (const char* name : {"org/alpha", "org%2Falpha", "a"}) {
    EXPECT_EQ(fixture.get(std::string("/v1/models/") + name), "200 model_list");
    EXPECT_EQ(fixture.json()["id"], "org/alpha");
  }
  EXPECT_EQ(fixture.get("/v1/models/org"), "404 model_not_found");
  EXPECT_EQ(fixture.post(naming("b")), "404 model_not_found");
  EXPECT_TRUE(fixture.none_has_noticed());
  EXPECT_EQ(fixture.post(naming("a"), "", "/v1/embeddings"), "1");
}

TEST(ModelRouter, AClientWithoutAKeyIsRefusedAtItsHead) {
  ServingModels fixture(keyed_by({"ka", "kb"}));
  const FarEnd& client = fixture.connect(chat_head(1'000'000, "Expect: 100-continue\r\n"));
  EXPECT_TRUE(client.input.starts_with("HTTP/1.1 401"));
  EXPECT_EQ(fixture.json()["error"]["code"], "unauthorized");
  for (const char* target : {"/v1/models", "/v1/models/a", "/v1/models/none", "/v1/x?model=a"}) {
    EXPECT_EQ(fixture.get(target, "X-API-Key: wrong\r\n"), "401 unauthorized") << target;
  }
  EXPECT_EQ(fixture.post(naming("a"), "", "//v1/chat"), "404 no_route");
  EXPECT_TRUE(fixture.none_has_noticed());
}

TEST(ModelRouter, OneModelsKeyOpensNoOther) {
  ServingModels fixture(keyed_by(
      {"ka", "kb"}, three_models(alpha_route, beta_route, "routes: [{path: /v1, model: open}]")));
  EXPECT_EQ(fixture.post(naming("b"), key_of_alpha), "401 unauthorized");
  EXPECT_EQ(fixture.post(naming("a")), "401 unauthorized");
  EXPECT_EQ(fixture.get("/v1/models/b", key_of_alpha), "404 model_not_found");
  EXPECT_THAT(fixture.listed(), ElementsAre("open awake"));
  EXPECT_THAT(fixture.listed(key_of_alpha), ElementsAre("org/alpha awake", "open awake"));
  EXPECT_TRUE(fixture.none_has_noticed());
  EXPECT_EQ(fixture.post(naming("open")), "3");
  EXPECT_EQ(fixture.post(naming("a"), key_of_alpha), "1");
  EXPECT_EQ(fixture.request_at(1).field("authorization"), "");

  fixture.rig.set_routes(keyed_by({"ka", "kb"}));
  EXPECT_EQ(fixture.post(naming("b"), key_of_alpha), "401 unauthorized");
  EXPECT_EQ(fixture.post(naming("b"), std::string(key_of_alpha) + "X-API-Key: kb\r\n"), "2");
  EXPECT_EQ(fixture.post(naming("a"), key_of_alpha), "1");
  EXPECT_EQ(fixture.request_at(1).field("authorization"), "");
}

TEST(ModelRouter, AFallbackIsNoWayToAGuardedModel) {
  ServingModels fixture(
      three_models("routes: [{path: /v1, model: big, allow: [192.0.2.0/24]}, {path: /v1}]"));
  EXPECT_EQ(fixture.post(naming("big")), "403 forbidden");
  EXPECT_EQ(fixture.post(naming("BIG:latest")), "404 model_not_found");
  EXPECT_TRUE(fixture.none_has_noticed());
}

TEST(ModelRouter, NorIsItWhileThatModelsRouteIsClosed) {
  using enum config::RouteEntry::Action;
  for (const auto action : {refuse, no_backend}) {
    const auto close_first = [action](config::RouteSet& set) {
      config::RouteEntry& entry = set.routes.front();
      entry = {.route = entry.route, .action = action};
      entry.route.options.edit().fixed_status = 503;
    };
    ServingModels fixture(three_models("routes: [{path: /v1, model: big}, {path: /v1}]"),
                          {.change_routes = close_first});
    EXPECT_EQ(fixture.post(naming("BIG:latest")), "404 model_not_found");
  }
}

TEST(ModelRouter, RequestsForOneModelDoNotUseUpTheRateOfAnother) {
  ServingModels fixture(keyed_by(
      {"ka", "kb"}, three_models(std::string(alpha_route) + ", rate: {requests: 2, per: 1h}")));
  for (int count = 0; count < 3; ++count) {
    EXPECT_EQ(fixture.post(naming("b"), "X-API-Key: kb\r\n"), "2");
  }
  EXPECT_EQ(fixture.post(naming("a"), key_of_alpha), "1");
  EXPECT_EQ(fixture.post(naming("a")), "401 unauthorized");
  EXPECT_EQ(fixture.post(naming("b"), "X-API-Key: kb\r\n"), "2");
  EXPECT_EQ(fixture.post(naming("a")), "429 rate_limited");
}

TEST(ModelRouter, TheRateCountsWrongKeysAndNoRequestTwice) {
  const std::string rate = ", rate: {requests: 2, per: 1h}";
  ServingModels fixture(
      keyed_by({"ka", "ka"}, three_models(alpha_route + rate, beta_route + rate)));
  EXPECT_EQ(fixture.post(naming("b"), key_of_alpha), "2");
  EXPECT_EQ(fixture.post(naming("b"), key_of_alpha), "2");
  EXPECT_EQ(fixture.post(naming("a"), key_of_alpha), "1");
  EXPECT_EQ(fixture.post(naming("a")), "401 unauthorized");
  EXPECT_EQ(fixture.post(naming("a")), "429 rate_limited");
}

TEST(ModelRouter, SoDoIngressNginxsRates) {
  const config::Config config = keyed_by({"ka"}, three_models(alpha_route, "routes: [{path: /b}]"));
  const auto limit_first = [](config::RouteSet& set) {
    set.routes.front().route.options.edit().nginx_limits =
        config::NginxLimits{.rates = {{.requests = 2, .per = 1h}}};
  };
  ServingModels fixture(config, {.change_routes = limit_first});
  EXPECT_EQ(fixture.post(naming("a"), key_of_alpha), "1");
  EXPECT_EQ(fixture.post(naming("a")), "401 unauthorized");
  EXPECT_EQ(fixture.post(naming("a")), "503 rate_limited");
}

TEST(ModelRouter, AnAuthServiceIsAskedOnceWhileTheBodyWaits) {
  const std::string auth = ", auth: {forward: {url: 'http://127.0.0.1:9/', headers: [X-User]}}";
  ServingModels fixture(three_models(alpha_route + auth, beta_route + auth));
  fixture.serve = [](FarEnd& backend) {
    if (backend.port != 9) {
      answer_with_port(backend);
    }
  };
  EXPECT_EQ(fixture.post(naming("b", 2'000'000), "X-User: forged\r\n"), "");
  EXPECT_LT(fixture.clients.back().sent, 1'000'000);
  fixture.send(fixture.backends.at(0),
               "HTTP/1.1 200 OK\r\nX-User: ann\r\nSet-Cookie: c=1\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(ServingModels::fate_at(fixture.clients.back()), "2");
  EXPECT_EQ(fixture.request_at(2).field("x-user"), "ann");
  EXPECT_EQ(fixture.answer().field("set-cookie"), "c=1");
}

TEST(ModelRouter, CorsCoversPreflightsTheListAndErrors) {
  const std::string origin = "Origin: https://a.test\r\n";
  ServingModels fixture(keyed_by(
      {"ka", "ka"}, three_models(alpha_route, std::string(beta_route) +
                                                  ", cors: {origins: ['https://a.test']}")));
  const FarEnd& client = fixture.connect("OPTIONS /v1/chat HTTP/1.1\r\nHost: h\r\n" + origin +
                                         "Access-Control-Request-Method: POST\r\n\r\n");
  EXPECT_EQ(verdict_at(client), "204 preflight");
  fixture.rig.set_routes(keyed_by(
      {"ka"}, three_models(std::string(alpha_route) + ", cors: {origins: ['https://a.test']}",
                           "routes: [{path: /b}]")));
  for (const std::string& fields : {origin, origin + key_of_alpha}) {
    for (const char* target : {"/v1/models", "/v1/chat"}) {
      fixture.get(target, fields);
      EXPECT_EQ(fixture.answer().field("access-control-allow-origin"), "https://a.test");
    }
  }
}

TEST(ModelRouter, AReloadDuringTheScanCounts) {
  ServingModels fixture(keyed_by({"ka", "ka"}));
  const std::string body = naming("b");
  FarEnd& moved = fixture.connect(chat_head(body.size(), key_of_alpha) + body.substr(0, 5));
  FarEnd& revoked = fixture.connect(chat_head(body.size(), key_of_alpha) + body.substr(0, 5));
  fixture.rig.set_routes(keyed_by({"ka", "ka"}, three_models(beta_route, alpha_route)));
  fixture.send(moved, body.substr(5));
  EXPECT_EQ(ServingModels::fate_at(moved), "1");
  fixture.rig.set_routes(keyed_by({"new", "new"}));
  fixture.send(revoked, body.substr(5));
  EXPECT_EQ(verdict_at(revoked), "401 unauthorized");
}

TEST(ModelRouter, BodiesThatDoNotFitTogetherTakeTurns) {
  ServingModels fixture(three_models(alpha_route, beta_route, "routes: [{path: /}]",
                                     "limits: {buffer_bytes: 16MiB, held_bytes: 1MiB}"));
  fixture.rig.shared.scan_room.fit_into(1'500'000);
  fixture.set_backends({});
  const std::string body = naming("a", 900'000);
  for (int count = 0; count < 4; ++count) {
    fixture.connect(chat_head(body.size()) + body.substr(0, 200'000));
  }
  for (FarEnd& client : fixture.clients) {
    fixture.send(client, body.substr(200'000));
  }
  EXPECT_EQ(fixture.rig.usage().held, 1);
  EXPECT_EQ(fixture.post(naming("b")), "2");
  fixture.set_backends({1});
  fixture.pass(1s);
  for (FarEnd& client : fixture.clients) {
    EXPECT_EQ(verdict_at(client), "200");
    fixture.close(client);
  }
  EXPECT_TRUE(fixture.request_at(1).body == body);
  fixture.pass(1h);
  EXPECT_TRUE(fixture.rig.is_empty());
}

// That leaves 2 MiB beside the reserve.
constexpr const char* small_scan_room = "limits: {buffer_bytes: 24MiB}";

TEST(ModelRouter, AStalledUploadHoldsUpNoSmallerOneAndSoonGivesWay) {
  ServingModels fixture(
      three_models(alpha_route, beta_route, "routes: [{path: /}]", small_scan_room));
  const std::string large = naming("none", 2'500'000);
  const FarEnd& stalled = fixture.begin_upload(large);
  fixture.pass(5s);
  const FarEnd& waiting = fixture.upload(large);
  EXPECT_EQ(ServingModels::fate_at(fixture.upload(naming("b", 150'000))), "2");
  EXPECT_EQ(verdict_at(waiting), "");
  EXPECT_EQ(fixture.time_until_answered(stalled), 5s);
  EXPECT_EQ(verdict_at(stalled), "408 bad_request");
  fixture.pass(1s);
  EXPECT_EQ(verdict_at(waiting), "404 model_not_found");

  const FarEnd& in_nobodys_way = fixture.begin_upload(large);
  EXPECT_EQ(fixture.time_until_answered(in_nobodys_way), 75s);
}

TEST(ModelRouter, OneTenantsUploadsLeaveRoomForAnothers) {
  config::Config config = three_models(alpha_route, "routes: [{path: /v2, model: b}]",
                                       "routes: [{path: /}]", small_scan_room);
  config.services[0].name = "a/s1";
  config.services[1].name = "b/s2";
  ServingModels fixture(config);
  for (int count = 0; count < 35; ++count) {
    fixture.begin_upload(naming("a", 70'000));
  }
  EXPECT_EQ(ServingModels::fate_at(fixture.upload(naming("b", 200'000), "/v2")), "2");
}

TEST(ModelRouter, AnUploadHasItsOwnTimeAndLimit) {
  ServingModels fixture(three_models(std::string(alpha_route) + ", hold: {timeout: 10s}",
                                     "routes: [{path: /v2, model: b, max_body: 20}]"));
  fixture.set_backends({});
  const std::string body = naming("a");
  FarEnd& slow = fixture.connect(chat_head(body.size()));
  const FarEnd& silent = fixture.connect(chat_head(body.size()));
  fixture.pass(70s);
  fixture.send(slow, body);
  EXPECT_EQ(fixture.time_until_answered(silent), 5s);
  EXPECT_EQ(verdict_at(silent), "408 bad_request");
  fixture.set_backends({1});
  EXPECT_EQ(verdict_at(slow), "200");
  EXPECT_EQ(verdict_at(fixture.connect(chat_head(21, "", "/v2"))), "413 too_large");
  EXPECT_EQ(verdict_at(fixture.connect("POST /v2 HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: "
                                       "chunked\r\n\r\n15\r\n" +
                                       std::string(21, ' '))),
            "413 too_large");
}

TEST(ModelRouter, AMirrorGetsTheWholeBody) {
  ServingModels fixture(three_models(std::string(alpha_route) + ", mirror: {service: s3}"));
  for (const std::string& body : {naming("a"), naming("a", 200'000)}) {
    EXPECT_EQ(fixture.post(body), "1");
    EXPECT_TRUE(fixture.request_at(3).body == body);
  }
}

TEST(ModelRouter, AQuietRuleWordsItsOwnAnswer) {
  ServingModels fixture(three_models(
      std::string(alpha_route) +
      ", quiet: [{path: /v1/health, status: 503, body: '<z/>', content_type: text/xml}]"));
  fixture.set_backends({});
  EXPECT_EQ(fixture.get("/v1/health?model=a"), "503 asleep");
  EXPECT_EQ(fixture.answer().body, "<z/>");
  EXPECT_EQ(fixture.answer().fields.count("content-type"), 1);
  EXPECT_EQ(fixture.answer().field("content-type"), "text/xml");
}

}  // namespace
}  // namespace rouse::proxy::test
