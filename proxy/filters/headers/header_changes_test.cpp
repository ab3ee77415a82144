#include <string>
#include <utility>

#include "config/formats/options.h"
#include "config/model/route_options.h"
#include "proxy/testing/round_trip.h"

namespace rouse::proxy::test {
namespace {

// Only ingress-nginx's annotations can put variables into a header's value.
config::Config config_with_header_variables(const std::string& settings) {
  config::Config config = config::config_from(web_service(settings));
  config::RouteOptions& options = config.services.at(0).route_options.edit();
  for (auto* changes : {&options.request_headers, &options.response_headers}) {
    if (*changes) {
      for (auto& [name, value] : (*changes)->set) {
        value = config::format::parse_template(value.parts.at(0).text);
      }
    }
  }
  return config;
}

TEST(HeaderChanging, RemovesThenSetsThenAdds) {
  const std::string changes =
      "{remove: [X-Gone, X-New], set: {X-Set: a}, add: {X-More: b, X-New: c}}";
  Fixture fixture(web_service("request_headers: " + changes + ", response_headers: " + changes));
  const std::string fields =
      "x-gone: 1\r\nX-GONE: 2\r\nx-set: 3\r\nX-Set: 4\r\nX-More: 5\r\nX-New: 6\r\nX-Kept: 7\r\n";
  const RoundTrip trip(fixture, request_with(fields), response_with(fields));
  for (const Message& message : {trip.request, trip.response}) {
    EXPECT_THAT(values_named("x-gone", message), testing::IsEmpty());
    EXPECT_THAT(values_named("x-set", message), testing::ElementsAre("a"));
    EXPECT_THAT(values_named("x-more", message), testing::ElementsAre("5", "b"));
    EXPECT_THAT(values_named("x-new", message), testing::ElementsAre("c"));
    EXPECT_EQ(message.field("x-kept"), "7");
  }
}

TEST(HeaderChanging, AnUnderscoreDoesNotGetAHeaderPast) {
  Fixture fixture(web_service("request_headers: {remove: [X-Debug], set: {X-User: guest}}"));
  const Message request =
      RoundTrip(fixture, request_with("X_Debug: 1\r\nx_user: root\r\n")).request;
  EXPECT_EQ(request.field("x_debug"), "");
  EXPECT_EQ(request.field("x_user"), "");
  EXPECT_EQ(request.field("x-user"), "guest");
}

TEST(HeaderChanging, NorDoesATrailer) {
  Fixture fixture(web_service("request_headers: {remove: [X-Debug], set: {X-User: guest}}"));
  fixture.connect(request_with("Transfer-Encoding: chunked\r\n", "POST") +
                  "1\r\na\r\n0\r\nX-Debug: 1\r\nX-Sum: 2\r\nx_user: root\r\n\r\n");
  EXPECT_THAT(fixture.backends.at(0).input, testing::EndsWith("\r\n0\r\nX-Sum: 2\r\n\r\n"));
}

TEST(HeaderChanging, VariablesAreTheClientsAndAnEmptyValueOnlyRemoves) {
  Fixture fixture(config_with_header_variables(
      "request_headers: {set: {X-A: $http_x_b, X-B: $http_x_a, X-User: $http_x_absent, "
      "X-Real-IP: $remote_addr}}, response_headers: {set: {X-Echo: '$http_x_a at $host'}}"));
  const RoundTrip trip(fixture, request_with("X-A: a\r\nX-B: b\r\nX-User: root\r\n"));
  EXPECT_EQ(trip.request.field("x-a"), "b");
  EXPECT_EQ(trip.request.field("x-b"), "a");
  EXPECT_FALSE(trip.request.fields.contains("x-user"));
  EXPECT_EQ(trip.request.field("x-real-ip"), "10.0.0.1");
  EXPECT_EQ(trip.response.field("x-echo"), "a at h");
}

TEST(HeaderChanging, VariablesCannotMultiplyARequestWithoutLimit) {
  std::string values;
  for (char name = 'A'; name <= 'Z'; ++name) {
    values += fmt::format("X-{}: $http_cookie, ", name);
  }
  Fixture fixture(config_with_header_variables("request_headers: {set: {" + values + "}}"));
  const auto status_for = [&](size_t size) {
    const std::string request = request_with("Cookie: " + std::string(size, 'c') + "\r\n");
    return RoundTrip(fixture, request).response.status;
  };
  EXPECT_EQ(status_for(4000), 200U);
  EXPECT_EQ(status_for(6000), 431U);
}

TEST(Expansion, AValueThatGrowsTooLongRefusesTheRequest) {
  std::string grown;
  for (int copies = 0; copies < 16; ++copies) {
    grown += "$http_cookie";
  }
  const std::string auth = "auth: {{forward: {{url: 'http://127.0.0.1:9/{}', signin: '/{}'}}}}";
  for (const auto& [settings, status] :
       {std::pair{"request_headers: {set: {X-A: " + grown + "}}", 431U},
        std::pair{"response_headers: {set: {X-A: " + grown + "}}", 431U},
        std::pair{"rewrite: {path: /" + grown + "}", 414U},
        std::pair{"redirect: {to: /" + grown + "}", 414U},
        std::pair{fmt::format(fmt::runtime(auth), grown, ""), 414U},
        std::pair{fmt::format(fmt::runtime(auth), "", grown), 414U}}) {
    Fixture fixture(config_with_header_variables(settings));
    const auto status_for = [&](size_t size) {
      const std::string request = request_with("Cookie: " + std::string(size, 'c') + "\r\n");
      return RoundTrip(fixture, request, response_with("", "", 401)).response.status;
    };
    EXPECT_LE(status_for(1000), 401U) << settings;
    EXPECT_EQ(status_for(4100), status) << settings;
  }
}

TEST(HeaderChanging, StrictTransportSecurityNeedsHttpsOnTheClientsSide) {
  Fixture fixture(web_service("response_headers: {set: {strict-transport-security: max-age=9}}, "
                              "request_headers: {set: {X-Forwarded-Proto: https}}") +
                  "trusted_proxies: [10.0.0.2]");
  const auto sent_for = [&](const std::string& scheme, const char* from) {
    return values_named("strict-transport-security",
                        RoundTrip(fixture, request_with("X-Forwarded-Proto: " + scheme + "\r\n"),
                                  response_with("Strict-Transport-Security: max-age=1\r\n"), from)
                            .response);
  };
  EXPECT_THAT(sent_for("https", "10.0.0.2"), testing::ElementsAre("max-age=9"));
  EXPECT_THAT(sent_for("http", "10.0.0.2"), testing::IsEmpty());
  EXPECT_THAT(sent_for("https", "10.0.0.1"), testing::IsEmpty());
}

TEST(HeaderChanging, AppliesToRousesOwnReplies) {
  Fixture fixture(
      web_service("redirect_https: true, response_headers: {set: {X-A: $a}, remove: [Server]}"));
  const Message response = RoundTrip(fixture, get_request).response;
  EXPECT_EQ(response.status, 308U);
  EXPECT_EQ(response.field("x-a"), "$a");
  EXPECT_FALSE(response.fields.contains("server"));
}

}  // namespace
}  // namespace rouse::proxy::test
