#include "config/formats/formats.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace rouse::config::format {
namespace {

using namespace std::string_view_literals;

template <typename Format>
void expect_refused(const Format& format, std::initializer_list<std::string_view> texts,
                    const char* complaint = "") {
  for (const std::string_view text : texts) {
    EXPECT_THAT([&] { (void)format.parse(text); },
                testing::ThrowsMessage<BadValue>(testing::HasSubstr(complaint)))
        << text;
  }
}

TEST(Formats, Durations) {
  const std::vector<std::pair<std::string_view, Duration>> cases{
      {"250ms", 250ms}, {"90s", 90s},     {"1h30m", 90min}, {"1h 30m", 90min}, {"2d", 48h},
      {"0", 0s},        {"0s", 0s},       {"1.5s", 1500ms}, {".5m", 30s},      {"0.001s", 1ms},
      {" 5 M ", 5min},  {"Never", never}, {"1.1h", 66min},  {"1m1ms", 60001ms}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(Time::parse(text), value) << text;
  }
  expect_refused(Time{}, {"30"}, "needs a unit, as in 30s or 30m");
  expect_refused(Time{},
                 {"", "s", "-1s", "1h30", "1m1h", "1m1m", "1,5s", "1e3s", "infs", "5w", "1.2.3s"},
                 "is not a duration");
  expect_refused(Time{}, {"3651d", "99999999999999999999999s"}, "write never");
  expect_refused(Time{}, {"0.1ms"}, "under 1ms");
  expect_refused(Timeout{}, {"0", "0s"}, "at once");
}

TEST(Formats, Sizes) {
  const Bytes bytes{.least = 1024, .most = size_t{1} << 40};
  const std::vector<std::pair<std::string_view, size_t>> cases{
      {"64KiB", 65536}, {"64Ki", 65536}, {"64 kib", 65536},    {"1MB", 1'000'000},
      {"2k", 2000},     {"4096", 4096},  {"1.5MiB", 1'572'864}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(bytes.parse(text), value) << text;
  }
  expect_refused(bytes, {"", "KiB", "-4096", "4,096", "1MB2", "1 bit"}, "such as 64KiB");
  expect_refused(bytes, {"1023", "2TiB"}, "from 1KiB to 1TiB");
}

TEST(Formats, NumbersAndBooleans) {
  EXPECT_EQ(port_number.parse("080"), 80);
  EXPECT_EQ(port_number.parse("80.0"), 80);
  expect_refused(port_number,
                 {"0", "65536", "-1", "1.5", "1.000", "0x50", "", "18446744073709551617"},
                 "from 1 to 65535");
  EXPECT_TRUE(Boolean::parse("TRUE"));
  EXPECT_FALSE(Boolean::parse("No"));
  expect_refused(Boolean{}, {"1", "", "ture"});
}

TEST(Formats, Paths) {
  const FilePath file{"/etc/rouse"};
  EXPECT_EQ(file.parse("./a//b/"), "/etc/rouse/a/b");
  EXPECT_EQ(file.parse("../a"), "/etc/rouse/../a");
  EXPECT_EQ(file.parse("/a"), "/a");
  expect_refused(file, {"", "a\0b"sv});

  const AccessLog access{file};
  EXPECT_EQ(access.parse("False"), AccessLog::Value(Logging::Access::off, ""));
  EXPECT_EQ(access.parse("./on"), AccessLog::Value(Logging::Access::file, "/etc/rouse/on"));
  expect_refused(access, {"on", "true", "stderr"});
}

TEST(Formats, TildeIsTheHomeFolder) {
  const char* home = secure_getenv("HOME");
  if (home == nullptr) {
    expect_refused(FilePath{"/etc"}, {"~/a"}, "HOME");
  } else {
    EXPECT_EQ(FilePath{"/etc"}.parse("~/a"), std::filesystem::path(home) / "a");
  }
}

TEST(Formats, Addresses) {
  EXPECT_EQ(ListenAddress::parse(":0"), (HostPort{"", 0}));
  EXPECT_EQ(Endpoint{}.parse("[::1]:80"), (HostPort{"::1", 80}));
  EXPECT_EQ(Endpoint{}.parse("Db.Test.:80"), (HostPort{"db.test.", 80}));
  expect_refused(ListenAddress{}, {"8080"}, "write 127.0.0.1:8080");
  expect_refused(ListenAddress{}, {"http://a:80"}, "is a URL");
  expect_refused(ListenAddress{},
                 {"a", "::1:80", "a:65536", "127.1:80", "1.2.3.256:80", "a..b:1", "[::1\0]:80"sv});
  expect_refused(Endpoint{}, {":80", "a:0"});
  expect_refused(AddressRange{}, {"10.0.0.0/33", "a.test", "10.0.0.1\0"sv});
}

TEST(Formats, Routes) {
  EXPECT_EQ(RouteHost::parse("*.A.Test."), "*.a.test");
  expect_refused(RouteHost{},
                 {"*", "a.*.test", "*a.test", "a:80", "http://a", "a..b", ".", "é.test"});
  EXPECT_EQ(RoutePath::parse("/%7ea%2f é"), "/~a%2F%20%C3%A9");
  expect_refused(RoutePath{},
                 {"", "a", "/a?b", "/a#b", "/a/*", "/a/%2e%2E/b", "/%", "/%4", "/%zz"});
}

TEST(Formats, ProbePathCannotLeaveTheRequestLine) {
  EXPECT_EQ(RequestTarget::parse("/a b?c=1"), "/a%20b?c=1");
  expect_refused(RequestTarget{}, {"/a\r\nX: y", "/a\0"sv, "/a\tb", "http://a/"});
}

TEST(Formats, Names) {
  const std::string too_long(64, 'a');
  EXPECT_EQ(ServiceName::parse("Llama-3.1_8B"), "Llama-3.1_8B");
  expect_refused(ServiceName{}, {"", "a b", "a/b", "a:b", "..", "-a", "a\n", too_long});
  expect_refused(VariableName{}, {"", "A=B", "A B", "A\0"sv});
  expect_refused(KubernetesLabel{}, {"", "Web", "a.b", "a/b", "a?b", "-a", "a-", too_long});
  EXPECT_EQ(KubernetesPort::parse("080"), "80");
  expect_refused(KubernetesPort{}, {"", "0", "70000", "HTTP"});
}

TEST(Formats, Workloads) {
  for (const char* text : {"deployment/web", "deploy/web", "Deployment/web", "deployments/web",
                           "deployment.apps/web"}) {
    EXPECT_EQ(WorkloadName::parse(text), (Workload{"deployments", "apps", "web"})) << text;
  }
  EXPECT_EQ(WorkloadName::parse("sts/db.a"), (Workload{"statefulsets", "apps", "db.a"}));
  EXPECT_EQ(WorkloadName::parse("rollouts.argoproj.io/a"),
            (Workload{"rollouts", "argoproj.io", "a"}));
  expect_refused(WorkloadName{}, {"web", "pod/a", "deploy/", "deploy/..", "deploy/a/b",
                                  "deploy/a?b", "a.b?/c", ".apps/a", "deploy/Web"});
}

}  // namespace
}  // namespace rouse::config::format
