// Routing by model, with real processes.

#include <fmt/format.h>

#include <string>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

Request echo_for_model(const std::string& model, size_t padding = 0) {
  return {
      .method = "POST",
      .target = "/v1/echo",
      .body = fmt::format(R"({{"image":"{}","model":"{}"}})", std::string(padding, 'i'), model)};
}

TEST(Models, ALargeBodyWakesItsModelAndTheListFollowsEachState) {
  const Journal journal;
  const Rouse rouse(fmt::format(
      R"(log: {{format: json, access: access.log}}
services:
  chat:
    routes: [{{path: /v1, model: [llama, gpt]}}]
    rewrite: {{model: org/llama}}
    doze: {{after: 50ms}}
    busy: false
    {}
  broken:
    routes: [{{path: /v1, model: broken}}]
    process: {{command: ["false"]}}
)",
      journal.driver({"--listen-after", "gate"})));
  const auto is_listed_as = [&rouse](const std::string& model, const std::string& state) {
    return eventually(
        [&] { return parse_json(rouse.get("/v1/models/" + model).body).at("state") == state; });
  };
  EXPECT_TRUE(is_listed_as("llama", "asleep"));

  Connection client = rouse.send(echo_for_model("gpt", 5 * mebibyte));
  EXPECT_TRUE(is_listed_as("llama", "waking"));
  rouse.folder().write("gate", "");
  EXPECT_TRUE(client.read_response().body == echo_for_model("org/llama", 5 * mebibyte).body);
  EXPECT_TRUE(is_listed_as("llama", "dozing"));
  EXPECT_TRUE(eventually([&] {
    return rouse.folder().read("access.log").find(R"("model":"gpt")") != std::string::npos;
  }));

  EXPECT_TRUE(is_listed_as("broken", "asleep"));
  EXPECT_EQ(parse_json(rouse.fetch(echo_for_model("broken")).body).at("error.code"), "wake_failed");
  EXPECT_TRUE(is_listed_as("broken", "failing"));
}

}  // namespace
}  // namespace rouse::conformance
