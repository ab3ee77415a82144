#include "config/cluster/annotation_keys.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "config/cluster/annotations.h"
#include "config/formats/options.h"
#include "config/testing/loading.h"

namespace rouse::config {
namespace {

Settings read_option_annotations(const std::vector<Annotation>& annotations,
                                 const std::string& defaults = "{}") {
  const Loaded loaded =
      load_text("cluster: {ingress_class: rouse}\ndefaults: " + defaults, test_file);
  return AnnotationReader(loaded.defaults, loaded.config.value().cluster).read(annotations);
}

std::string remarks_of_options(const Settings& settings) {
  std::string text;
  for (const Settings::Remark& remark : settings.remarks) {
    text += remark.message + "\n";
  }
  return text;
}

TEST(OptionAnnotations, WorkAsPeopleTypeThem) {
  const Settings settings = read_option_annotations(
      {{"regex", "[/]v[0-9]{1,2}/(.*) #"},
       {"methods", "post, GET"},
       {"query.debug", "*"},
       {"allow", "10.0.0.0/8, 10.1.0.0/16\nfe80::\n"},
       {"deny", "[10.9.0.0/16]"},
       {"rewrite.path", "/$1"},
       {"cors.origins", "*"},
       {"cors.expose", "- X-A\n- X-B\n"},
       {"response_headers.set.Report-To", R"({"group": "a"})"},
       {"response_headers.set.Content-Security-Policy", "default-src 'self'; img-src data: *"},
       {"request_headers.set", "{X-A: b}"},
       {"ready.headers.Host", "a.test"},
       {"auth.basic.secret", "users"},
       {"auth.basic.realm", "Staff: log in"},
       {"split", "{app: 9, 'next:80': 1}"},
       {"tls.verify", "false"}});
  ASSERT_EQ(remarks_of_options(settings), "");
  EXPECT_TRUE(*settings.route == (Route{.regex = "[/]v[0-9]{1,2}/(.*) #",
                                        .methods = {"GET", "POST"},
                                        .query = {{"debug", "*"}}}));
  const RouteOptions& options = *settings.annotated;
  EXPECT_TRUE(options == *settings.service.route_options);
  EXPECT_EQ(options.allow->size(), 3);
  EXPECT_EQ(options.deny->size(), 1);
  EXPECT_TRUE(options.rewrite->path == format::parse_template("/$1"));
  EXPECT_TRUE(options.cors == (Cors{.origins = {"*"}, .expose = {"X-A", "X-B"}}));
  EXPECT_TRUE(options.response_headers->set.at("Report-To") ==
              Template::literal(R"({"group": "a"})"));
  EXPECT_TRUE(options.request_headers->set.at("X-A") == Template::literal("b"));
  EXPECT_TRUE(options.auth->basic ==
              (BasicAuth{.users = {.secret = "users"}, .realm = "Staff: log in"}));
  EXPECT_EQ(options.split->weights.at("next:80"), 1);
  EXPECT_EQ(settings.service.ready.headers.at("Host"), "a.test");
  EXPECT_FALSE(settings.service.tls.value().verify);
}

TEST(OptionAnnotations, AskForPassthrough) {
  const Settings settings = read_option_annotations({{"tls", "Passthrough"}, {"allow", "::1"}});
  EXPECT_EQ(remarks_of_options(settings), "");
  EXPECT_TRUE(settings.route->passthrough && settings.annotated->allow && !settings.service.tls);
  EXPECT_TRUE(is_route_option("tls", "passthrough"));
  EXPECT_FALSE(is_route_option("tls", "{verify: false}"));

  EXPECT_EQ(read_option_annotations({{"tls", "passthrough"}, {"auth.keys.secret", "a"}}).closed_by,
            "auth.keys.secret");
  EXPECT_EQ(
      read_option_annotations({{"tls", "passthrough"}}, "{auth: {forward: {url: 'http://a'}}}")
          .closed_by,
      "tls");
}

TEST(OptionAnnotations, AreToldApartFromTheDefaults) {
  const std::string defaults =
      "{auth: {forward: {url: 'http://127.0.0.1:1'}}, compress: true, cors: false, tls: {ca: ca}}";
  const Settings plain = read_option_annotations({}, defaults);
  EXPECT_TRUE(*plain.annotated == RouteOptions{});
  EXPECT_FALSE(plain.service.route_options->auth->forward->of_tenant);
  const auto is_tenants = [&defaults](const Annotation& annotation) {
    return read_option_annotations({annotation}, defaults)
        .annotated->auth.value()
        .forward->of_tenant;
  };
  EXPECT_FALSE(is_tenants({"auth.forward.headers", "X-User"}));
  EXPECT_TRUE(is_tenants({"auth.forward.url", "http://127.0.0.1:1"}));
  EXPECT_TRUE(is_tenants({"auth", "{forward: {url: 'http://127.0.0.1:1'}}"}));

  const Settings open =
      read_option_annotations({{"auth", "false"}, {"tls.ca_secret", "a"}}, defaults);
  EXPECT_FALSE(open.annotated->over(*plain.service.route_options).auth);
  EXPECT_TRUE(open.service.tls == BackendTls{.ca_secret = {.secret = "a"}});
}

TEST(OptionAnnotations, AFaultyGuardClosesTheRoutesAndLetsTheWorkloadSleep) {
  for (const Annotation& annotation : std::vector<Annotation>{{"allow", "10.0.0.0/33"},
                                                              {"allow", ""},
                                                              {"allow", "null"},
                                                              {"allow", "[]"},
                                                              {"allow", "# soon"},
                                                              {"deny", "everyone"},
                                                              {"auth", "basic"},
                                                              {"auth", "{}"},
                                                              {"auth.basic", "a:hunter2"},
                                                              {"auth.basic.secret", "a:hunter2"},
                                                              {"auth.basic.secret", "other/users"},
                                                              {"auth.basic.secret", "null"},
                                                              {"auth.basic.realm", "a"},
                                                              {"auth.basic.file", "/etc/passwd"},
                                                              {"auth", "{keys: {file: k}}"},
                                                              {"auth.client_certificate.ca", "/ca"},
                                                              {"auth.digest.secret", "a"},
                                                              {"auth.forward.url", "file:///a"},
                                                              {"alow", "::1"},
                                                              {"Allow", "::1"},
                                                              {"allowed", "::1"},
                                                              {"allow-list", "::1"},
                                                              {"ip_whitelist", "::1"},
                                                              {"dney", "::1"},
                                                              {"atuh.basic.secret", "a"},
                                                              {"authentication.keys.secret", "a"},
                                                              {"auth-url", "http://a"},
                                                              {"basic.secret", "a"},
                                                              {"basicAuth", "a"},
                                                              {"tls.client_certificate", "a"},
                                                              {"routes", "[{allow: ['::1']}]"},
                                                              {"routes.allow", "::1"},
                                                              {"regex", "("},
                                                              {"methods", "G T"},
                                                              {"method", "GET"},
                                                              {"tls", "passthru"}}) {
    const Settings settings = read_option_annotations({{"scale.retention", "1m"}, annotation});
    SCOPED_TRACE(testing::Message() << annotation.key << ": " << annotation.value);
    EXPECT_TRUE(is_route_option(annotation.key, annotation.value));
    EXPECT_EQ(settings.closed_by, annotation.key);
    EXPECT_THAT(remarks_of_options(settings), testing::EndsWith("its routes are closed)\n"));
    EXPECT_THAT(remarks_of_options(settings), testing::Not(testing::HasSubstr("hunter2")));
    EXPECT_EQ(settings.service.scale.retention, 1min);
  }
}

TEST(OptionAnnotations, OtherFaultyOptionsNeitherCloseNorKeepAwake) {
  for (const Annotation& annotation : std::vector<Annotation>{{"rate.requests", "many"},
                                                              {"cors.allow_origins", "*"},
                                                              {"compres", "true"},
                                                              {"max-body", "1m"},
                                                              {"redirect.status", "301"},
                                                              {"split", "{a: 0}"},
                                                              {"request_headers.set.Host", "a"},
                                                              {"rewrite", "{}"}}) {
    const Settings settings = read_option_annotations({{"scale.retention", "1m"}, annotation});
    SCOPED_TRACE(annotation.key);
    EXPECT_TRUE(is_route_option(annotation.key, annotation.value));
    EXPECT_EQ(settings.remarks.size(), 1);
    EXPECT_EQ(settings.closed_by, "");
    EXPECT_EQ(settings.service.scale.retention, 1min);
  }
}

TEST(OptionAnnotations, FaultsInAServicesSettingsCloseNothing) {
  for (const char* key :
       {"scale.allow_zero", "bussy.query", "retention", "redy.path", "tls.ca", "need", "path"}) {
    EXPECT_FALSE(is_route_option(key, "1")) << key;
    EXPECT_EQ(read_option_annotations({{key, "1"}}).closed_by, "") << key;
  }
}

TEST(OptionAnnotations, AFileGetsTheNameOfItsSecretAsAdvice) {
  EXPECT_THAT(
      remarks_of_options(read_option_annotations({{"auth.keys.file", "k"}, {"tls.ca", "c"}})),
      testing::AllOf(testing::HasSubstr("name a Secret in auth.keys.secret"),
                     testing::HasSubstr("name a Secret in tls.ca_secret")));
}

}  // namespace
}  // namespace rouse::config
