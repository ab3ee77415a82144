#include "base/net/resolver.h"

#include <gmock/gmock.h>

#include <optional>

#include "base/testing/clock.h"

namespace rouse {
namespace {

// A label may have 63 characters at most, so no name server is asked about this one.
HostPort impossible_name() { return {.host = std::string(70, 'x') + ".invalid", .port = 80}; }

TEST(Resolver, TakesLiteralsAsTheyAre) {
  EXPECT_EQ(resolve_now({.host = "", .port = 1}).at(0).text(), "[::]:1");
  EXPECT_EQ(resolve_now({.host = "::1", .port = 2}).at(0).text(), "[::1]:2");
}

TEST(Resolver, PutsIpv4First) {
  EXPECT_EQ(resolve_now({.host = "localhost", .port = 80}).at(0).text(), "127.0.0.1:80");
}

TEST(Resolver, NamesWhatItCannotResolve) {
  EXPECT_THAT([] { resolve_now(impossible_name()); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("x.invalid:80")));
}

TEST(Lookup, AnswersLaterAlsoWhenNoNameServerIsNeeded) {
  Loop loop;
  const auto answer_for = [&loop](const std::string& host) {
    std::optional<Lookup::Answer> answer;
    const Lookup lookup(loop, {.host = host, .port = 80},
                        [&](const auto& given) { answer = given; });
    EXPECT_FALSE(answer);
    EXPECT_TRUE(run_until(loop, [&] { return answer.has_value(); }));
    return answer.value_or(Lookup::Answer{});
  };
  EXPECT_EQ(answer_for("::1").addresses.at(0).text(), "[::1]:80");
  EXPECT_EQ(answer_for("localhost").addresses.at(0).text(), "127.0.0.1:80");
  EXPECT_THAT(answer_for(std::string(300, 'x')).error, testing::StartsWith("cannot resolve xxx"));
}

TEST(Lookup, MayBeDestroyedByItsCallbackOrBeforeIt) {
  Loop loop;
  std::optional<Lookup> lookup;
  lookup.emplace(loop, HostPort{.host = "localhost"}, [](const auto&) { ADD_FAILURE(); });
  Lookup::Answer answer;
  lookup.emplace(loop, impossible_name(), [&](Lookup::Answer given) {
    lookup.reset();
    answer = std::move(given);
  });
  ASSERT_TRUE(run_until(loop, [&] { return !lookup; }));
  EXPECT_THAT(answer.addresses, testing::IsEmpty());
  EXPECT_THAT(answer.error, testing::StartsWith("cannot resolve"));
}

}  // namespace
}  // namespace rouse
