#include <map>
#include <sstream>

#include "conformance/support/harness/pairs.h"
#include "conformance/support/harness/stage.h"

// What a warm request takes, in counts that do not depend on the machine's speed.
namespace rouse::conformance {
namespace {

using Counts = std::map<std::string, long>;

// rouse under strace, with one worker. The test plays the backend.
struct Traced {
  explicit Traced(const std::string& top_level = "", bool marks_allocations = true,
                  const std::string& options = "")
      : stage(options + "timeouts: {backend_keepalive: 1m}", "workers: 1\n" + top_level,
              launch(marks_allocations)) {}

  static Launch launch(bool marks_allocations) {
    const auto library =
        std::filesystem::path(backend_program()).parent_path() / "liballocation_marks.so";
    return {.prefix = {"strace", "--daemonize", "--follow-forks", "--output=trace",
                       "--env=LD_PRELOAD=" + (marks_allocations ? library.string() : "")}};
  }

  // By name, with "allocation" among them. How often the loop waits depends on timing.
  Counts calls_for_each(const std::function<void()>& request) const {
    constexpr int times = 200;
    for (int warm_up = 0; warm_up < 20; ++warm_up) {
      request();
    }
    const size_t start = stage.rouse.folder().read("trace").size();
    for (int time = 0; time < times; ++time) {
      request();
    }
    Counts counts;
    std::istringstream lines(stage.rouse.folder().read("trace").substr(start));
    for (std::string line; std::getline(lines, line);) {
      std::string thread;
      std::string call;
      std::istringstream(line) >> thread >> call;
      if (const size_t end = call.find('('); end != std::string::npos) {
        ++counts[call.starts_with("getppid") ? "allocation" : call.substr(0, end)];
      }
    }
    for (auto& [name, count] : counts) {
      count = (count + (times * 3 / 4)) / times;  // Up from a quarter.
    }
    std::erase_if(counts, [](const auto& entry) {
      return entry.second == 0 || entry.first == "epoll_wait" || entry.first == "epoll_pwait" ||
             entry.first == "clock_gettime";
    });
    return counts;
  }

  Scripted stage;
};

class Cost : public testing::Test {
  void SetUp() override {
    if (is_sanitized()) {
      GTEST_SKIP() << "a sanitizer has its own allocator, and cannot be traced";
    }
    REQUIRE_TOOL("strace");
  }
};

TEST_F(Cost, AWarmRequestIsOneReadAndOneWriteOnEachSideAndAllocatesNothing) {
  Traced traced;
  Ends ends = traced.stage.ask();
  ends.server.send(Response{});
  ends.client.read_response();
  const Request request{.headers = {{"Cookie", std::string(1024, 'c')}, {"User-Agent", "test"}}};
  EXPECT_EQ(traced.calls_for_each([&] { relay(ends, request, {.body = "hello"}); }),
            (Counts{{"recvfrom", 2}, {"sendto", 2}}));
}

TEST_F(Cost, ANewConnectionAddsOnlyItsAcceptItsWatchAndItsClose) {
  Traced traced;
  Ends ends = traced.stage.ask();
  ends.server.send(Response{});
  ends.client.read_response();
  Counts counts = traced.calls_for_each([&] {
    ends.client = traced.stage.rouse.connect();
    relay(ends, {.headers = {{"Connection", "close"}}});
  });
  EXPECT_THAT(counts["allocation"], testing::AllOf(testing::Gt(0), testing::Le(4)));
  counts.erase("allocation");
  EXPECT_EQ(counts, (Counts{{"getsockopt", 1},
                            {"accept4", 1},
                            {"epoll_ctl", 2},
                            {"recvfrom", 2},
                            {"sendto", 2},
                            {"shutdown", 1},
                            {"close", 1}}));
}

class CostOfOptions : public Cost {
 protected:
  static Counts calls_with(const std::string& options, const std::string& authorization) {
    Traced traced("", /*marks_allocations=*/true, options + ", ");
    const Request request{.headers = {{"Authorization", authorization}, {"User-Agent", "test"}}};
    Ends ends = traced.stage.ask(request);
    ends.server.send(Response{});
    ends.client.read_response();
    return traced.calls_for_each([&] { EXPECT_EQ(relay(ends, request).status, 200); });
  }

  [[nodiscard]] std::string file_with(const std::string& line) const {
    folder_.write("credentials", line + "\n");
    return "{file: '" + (folder_.path() / "credentials").string() + "'}";
  }

  Folder folder_;
};

TEST_F(CostOfOptions, AnAllowListAKeyAndHeaderChangesAddNothing) {
  const std::string key = "0123456789abcdef0123456789abcdef";
  EXPECT_EQ(calls_with("allow: [10.0.0.0/8, 127.0.0.0/8], auth: {keys: " + file_with(key) +
                           "}, request_headers: {set: {X-Env: longer than a short string}}, "
                           "response_headers: {set: {Referrer-Policy: no-referrer-when-downgrade}}",
                       "Bearer " + key),
            (Counts{{"recvfrom", 2}, {"sendto", 2}}));
}

TEST_F(CostOfOptions, BcryptAddsNothingForAReturningUser) {
  const std::string user = "ada:$2y$04$QTFNt9R9Ez96O9o8lPDDn.KQ9YLha57xXcU/7Bz6UBKi7WmpqdZVK";
  EXPECT_EQ(calls_with("auth: {basic: " + file_with(user) + "}", "Basic YWRhOnNlY3JldA=="),
            (Counts{{"recvfrom", 2}, {"sendto", 2}}));
}

class CostOfPair : public Cost, public testing::WithParamInterface<ProtocolPair> {};

INSTANTIATE_TEST_SUITE_P(All, CostOfPair, testing::ValuesIn(ProtocolPair::all()),
                         [](const auto& pair) { return pair.param.name(); });

TEST_P(CostOfPair, AWarmRequestIsOneReadAndOneWriteOnEachSide) {
  const Wiring wiring(GetParam());
  // OpenSSL allocates for each record, by its version's own rules.
  Traced traced(wiring.settings(), /*marks_allocations=*/!GetParam().tls);
  const auto client = wiring.connect(traced.stage.rouse);
  client->send(Request{});
  const auto server = wiring.accept(traced.stage.backend);
  const Counts counts = traced.calls_for_each([&] {
    server->read_request();
    server->send(Response{});
    client->read_response("GET");
    client->send(Request{});
  });
  EXPECT_EQ(counts, (Counts{{"recvfrom", 2}, {"sendto", 2}}));
}

}  // namespace
}  // namespace rouse::conformance
