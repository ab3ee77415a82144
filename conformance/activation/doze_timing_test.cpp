#include <cstdlib>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/paused_calls.h"
#include "conformance/support/harness/stage.h"

// Requests at random moments before, during and after pauses and resumes. DOZE_CYCLES in the
// environment makes a run longer, and DOZE_SEED gives it other choices.
namespace rouse::conformance {
namespace {

class DozeTiming : public testing::Test {
 protected:
  static constexpr auto idle_time = 20ms;
  static constexpr auto longest_request = 8ms;

  static unsigned setting(const char* name, unsigned otherwise) {
    const char* value = ::secure_getenv(name);
    return value != nullptr ? static_cast<unsigned>(std::stoul(value)) : otherwise;
  }

  Duration up_to(Duration most) {
    return Duration(std::uniform_int_distribution<Duration::rep>(0, most.count())(random));
  }

  // All are answered before the next volley. So a request that is frozen with its backend is not
  // rescued by a later one.
  void send_volley(const Rouse& rouse) {
    std::vector<Connection> clients;
    for (size_t left = 1 + random() % 3; left > 0; --left) {
      Request request = numbered(sent++);
      request.target = fmt::format("/sleep?ms={}", up_to(longest_request) / 1ms);
      clients.push_back(rouse.send(request));
      std::this_thread::sleep_for(up_to(3ms));
    }
    for (Connection& client : clients) {
      ASSERT_EQ(verdict(client.read_response("POST")), "200");
    }
  }

  // `steps` are further members of `doze`.
  void play(const std::string& steps) {
    const Rouse rouse(one_service(
        journal.driver(),
        fmt::format("busy: false, doze: {{after: {}ms, {}}}, scale: {{retention: never}}",
                    idle_time.count(), steps)));
    const unsigned cycles = setting("DOZE_CYCLES", 8);
    for (double dozes = 0; dozes < cycles && !HasFailure();) {
      send_volley(rouse);
      // On a slow machine, no random gap may be long enough.
      if (random() % 4 == 0) {
        ASSERT_TRUE(rouse.becomes("dozing"));
        dozes = scrape(rouse).at("rouse_dozes_total{service=web,result=paused}");
      } else {
        std::this_thread::sleep_for(idle_time + up_to(40ms));
      }
    }
    std::map<std::string, int> arrivals;
    for (const Event& request : journal.events("request")) {
      ++arrivals[request.id];
    }
    for (size_t id = 0; id < sent; ++id) {
      EXPECT_EQ(arrivals[std::to_string(id)], 1) << "request " << id;
    }
    EXPECT_EQ(journal.count("start"), 1);
    std::cout << "[ MEASURED ] " << sent << " requests in " << cycles << " cycles or more\n";
  }

  std::mt19937 random{setting("DOZE_SEED", 1)};
  size_t sent = 0;
  Journal journal;
};

TEST_F(DozeTiming, NoRequestIsLostOrDoubledAroundAFreeze) { play(""); }

TEST_F(DozeTiming, NoRequestIsLostOrDoubledAroundStepsOrMeetsThePause) {
  play("pause: {post: '/pause?ms=5'}, resume: {post: '/resume?ms=5'}");
  EXPECT_THAT(calls_while_paused(journal), testing::IsEmpty());
}

}  // namespace
}  // namespace rouse::conformance
