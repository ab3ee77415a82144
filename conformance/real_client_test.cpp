// Clients that others wrote, each from a sleeping service.

#include "conformance/harness/stage.h"

namespace rouse::conformance {
namespace {

class RealClient : public testing::Test {
 protected:
  Journal journal_;
  Rouse rouse_{one_service(journal_.driver({"--listen-delay", "100", "--warm-up", "100"}))};
};

TEST_F(RealClient, CurlUploadsAndDownloads) {
  REQUIRE_TOOL("curl");
  // Large enough for curl to ask first, with Expect.
  const std::string body = pattern(3'000'000);
  rouse_.folder().write("body", body);
  const Outcome curl = run({"curl", "-sS", "--fail", "--noproxy", "*", "--data-binary", "@body",
                            rouse_.url("/echo"), rouse_.url("/echo")},
                           {}, rouse_.folder().path());
  EXPECT_EQ(curl.status, 0) << curl.errors;
  EXPECT_EQ(Digest::of(curl.output), Digest::of(body + body));
}

TEST_F(RealClient, HeySeesNoError) {
  REQUIRE_TOOL("hey");
  const Outcome hey =
      run({"hey", "-n", "2000", "-c", "200", "-m", "POST", "-d", "body", rouse_.url()});
  EXPECT_EQ(hey.status, 0) << hey.errors;
  EXPECT_THAT(hey.output, HasSubstr("[200]\t2000 responses"));
  EXPECT_THAT(hey.output, Not(HasSubstr("Error distribution")));
  EXPECT_EQ(journal_.count("request"), 2000U);
  EXPECT_EQ(journal_.count("start"), 1U);
}

TEST_F(RealClient, WrkSeesNoError) {
  REQUIRE_TOOL("wrk");
  const Outcome wrk =
      run({"wrk", "-t", "1", "-c", "100", "-d", "3s", "--timeout", "30s", rouse_.url()});
  EXPECT_EQ(wrk.status, 0) << wrk.errors;
  EXPECT_THAT(wrk.output, testing::ContainsRegex(" [1-9][0-9]* requests in"));
  EXPECT_THAT(wrk.output, Not(HasSubstr("Socket errors")));
  EXPECT_THAT(wrk.output, Not(HasSubstr("Non-2xx")));
  EXPECT_EQ(journal_.count("start"), 1U);
}

}  // namespace
}  // namespace rouse::conformance
