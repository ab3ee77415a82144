#include "activator/doze/steps.h"

#include <gmock/gmock.h>

#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/drivers/local/output_history.h"
#include "activator/drivers/process/process.h"
#include "base/testing/clock.h"
#include "base/testing/folder.h"
#include "base/testing/server.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

class DozeStepsTest : public testing::Test {
 protected:
  using Post = config::Doze::Post;

  void TearDown() override {
    steps.reset();
    target->shut_down();
    EXPECT_TRUE(run_until(loop, [this] { return !target->delays_exit(); }));
  }

  void start(std::vector<config::Doze::Step> list) {
    const std::string url = server.url();
    const auto port = static_cast<uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
    outcome.reset();
    steps = start_doze_steps(loop, http,
                             {.steps = std::move(list),
                              .settings = std::make_shared<config::Service>(service),
                              .replica = {.key = "1"},
                              .address = SocketAddress{.ip = Ip::loopback_v4(), .port = port},
                              .target = target.get()},
                             [this](DozeSteps::Outcome ended) { outcome = std::move(ended); });
  }

  // The cause of the failure, if any.
  std::string run(std::vector<config::Doze::Step> list) {
    start(std::move(list));
    if (!run_until(loop, [this] { return outcome.has_value(); })) {
      return "no end";
    }
    return outcome->failure.value_or(Failure()).cause;
  }

  void wake() {
    target->resize(0, 1, {});
    ASSERT_TRUE(run_until(loop, [this] { return !printed().empty(); }));
    ASSERT_TRUE(run_until(loop, [this] { return run({config::Command(":")}).empty(); }));
  }

  [[nodiscard]] std::vector<std::string> printed() const {
    return source->output()->since({}).lines;
  }

  static void answer(const ScriptedServer::Exchange& exchange) {
    if (exchange.target == "/cut") {
      exchange.begin_stream();
      exchange.cut();
    } else {
      exchange.reply(std::stoi(exchange.target.substr(1)));
    }
  }

  Loop loop;
  HttpClient http{loop};
  TestFolder folder;
  ScriptedServer server{loop, answer};
  config::Service service{.driver = config::Process{.command = "echo $$ $PORT; exec sleep 1000",
                                                    .env = {{"A", "a"}},
                                                    .directory = folder.path()}};
  std::shared_ptr<EndpointSource> source = open_process(loop, service);
  std::shared_ptr<ScaleTarget> target = source->open_target();
  std::unique_ptr<DozeSteps> steps;
  std::optional<DozeSteps::Outcome> outcome;
};

TEST_F(DozeStepsTest, PostsInOrderEachOnItsOwnConnection) {
  service.ready.headers = {{"Authorization", "Bearer key"}};
  EXPECT_EQ(run({Post{"/200?level=1"}, Post{"/204"}}), "");
  ASSERT_EQ(server.exchanges().size(), 2U);
  EXPECT_EQ(server.connections(), 2U);
  EXPECT_THAT(server.exchanges()[0].head,
              testing::AllOf(testing::StartsWith("POST /200?level=1 HTTP/1.1\r\n"),
                             testing::HasSubstr("\r\nContent-Length: 0\r\n"),
                             testing::HasSubstr("\r\nAuthorization: Bearer key\r\n")));
}

TEST_F(DozeStepsTest, EndsAtAFailureAndTellsWhetherTheBackendIsAsItWas) {
  EXPECT_EQ(run({Post{"/404"}, Post{"/200"}}), "POST /404 answered 404");
  EXPECT_TRUE(outcome->untouched);
  EXPECT_EQ(server.exchanges().size(), 1U);
  EXPECT_EQ(run({Post{"/200"}, Post{"/404"}}), "POST /404 answered 404");
  EXPECT_FALSE(outcome->untouched);
  EXPECT_THAT(run({Post{"/500?token=hunter2"}}),
              testing::AllOf(testing::EndsWith(" answered 500"),
                             testing::Not(testing::HasSubstr("hunter2"))));
  EXPECT_FALSE(outcome->untouched || outcome->open_ended);
  EXPECT_THAT(run({Post{"/cut"}}), testing::StartsWith("POST /cut failed: "));
  EXPECT_TRUE(outcome->open_ended);
  EXPECT_EQ(run({Post{"/504"}}), "POST /504 answered 504");
  EXPECT_TRUE(outcome->open_ended);
}

TEST_F(DozeStepsTest, ACommandHasTheServicesSurroundingsAndItsOutputIsKept) {
  wake();
  EXPECT_EQ(run({config::Command(std::vector<std::string>{"echo", "${PID}", "${PORT}"}),
                 config::Command("echo $A $(pwd); exit 3")}),
            "the command (step 2) exited with status 3");
  const std::string second = "a " + folder.path().string();
  EXPECT_EQ(outcome->failure->output, second);
  EXPECT_THAT(printed(), testing::ElementsAre(testing::_, printed().front(), second));
}

TEST_F(DozeStepsTest, KillsACommandThatIsGivenUp) {
  wake();
  start({config::Command("trap '' TERM; echo $$; exec sleep 1000")});
  ASSERT_TRUE(run_until(loop, [this] { return printed().size() == 2; }));
  steps.reset();
  EXPECT_TRUE(run_until(loop, [this] { return ::kill(std::stoi(printed().back()), 0) != 0; }));
  EXPECT_FALSE(outcome);
}

}  // namespace
}  // namespace rouse::activator
