#include "certs/acme/manager.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/files/file.h"
#include "base/testing/folder.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "certs/acme/schedule.h"
#include "certs/acme/store.h"
#include "certs/acme/testing.h"
#include "certs/issue.h"
#include "certs/pem.h"

namespace rouse::certs::acme {
namespace {

using std::chrono::days;
using testing::HasSubstr;

constexpr const char* fake_directory = "https://ca.test/directory";

std::string from_base64url(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.resize((text.size() + 3) / 4 * 4, '=');
  return decode_base64(text).value();
}

HttpResponse acme_refusal(int status, const std::string& type,
                          std::optional<Duration> retry_after = {}) {
  return {.status = status,
          .body = R"({"detail": "no", "type": "urn:ietf:params:acme:error:)" + type + R"("})",
          .retry_after = retry_after};
}

// Its URLs are https://ca.test/STEP/HOST. Signatures and answers are left to the tests with Pebble.
struct FakeCa {
  struct Placed {
    std::string authorization = "pending";
    std::string chain;
  };

  std::optional<HttpResponse> answer(const HttpRequest& request) {
    std::string_view host = std::string_view(request.url).substr(sizeof("https://ca.test"));
    const std::string step(take_until(host, '/'));
    ++requests[step];
    if (silent) {
      return std::nullopt;
    }
    std::string payload;
    if (request.method == "POST") {
      const auto body = nlohmann::json::parse(request.body);
      const auto head = nlohmann::json::parse(from_base64url(body.at("protected")));
      EXPECT_EQ(nonces.erase(head.at("nonce").get<std::string>()), 1) << "a nonce is used once";
      payload = from_base64url(body.at("payload"));
    }
    std::optional<HttpResponse> response = interfere ? interfere(step) : std::nullopt;
    response = response ? response : serve(step, std::string(host), payload);
    response->headers["Replay-Nonce"] = *nonces.insert(std::to_string(++nonces_made)).first;
    return response;
  }

  HttpResponse serve(const std::string& step, std::string host, const std::string& payload) {
    if (step == "directory" || step == "nonce" || step == "account") {
      return {.status = 200,
              .body = R"({"newNonce": "https://ca.test/nonce", "newOrder": "https://ca.test/new",
                          "newAccount": "https://ca.test/account", "status": "valid"})",
              .headers = {{"Location", "https://ca.test/account/1"}}};
    }
    if (step == "new") {
      host = nlohmann::json::parse(payload).at("identifiers").at(0).at("value");
      orders[host] = {};
    }
    Placed& order = orders[host];
    if (step == "http-01" || step == "tls-alpn-01") {
      const bool posted =
          step == "http-01"
              ? !challenges->body_for("/.well-known/acme-challenge/t").value_or("").empty()
              : challenges->identity_for(host) != nullptr;
      order.authorization = posted && !blocked.contains(step) ? "valid" : verdict_if_blocked;
    } else if (step == "finalize") {
      order.chain = sign(host, from_base64url(nlohmann::json::parse(payload).at("csr")));
    }
    return {.status = 200,
            .body = step == "chain" ? order.chain : describe_order(host, step == "authorization"),
            .headers = {{"Location", "https://ca.test/order/" + host}}};
  }

  std::string describe_order(const std::string& host, bool as_authorization) {
    const auto url = [&host](const char* step) {
      return fmt::format("https://ca.test/{}/{}", step, host);
    };
    const Placed& order = orders[host];
    nlohmann::json json{{"status", order.authorization},
                        {"finalize", url("finalize")},
                        {"certificate", url("chain")}};
    if (!as_authorization && order.authorization == "valid") {
      json["status"] = order.chain.empty() ? "ready" : "valid";
    }
    json["identifier"]["value"] = host;
    json["authorizations"].push_back(url("authorization"));
    for (const char* type : {"dns-01", "http-01", "tls-alpn-01"}) {
      json["challenges"].push_back({{"type", type},
                                    {"status", "pending"},
                                    {"url", url(type)},
                                    {"token", "t"},
                                    {"error", {{"detail", "blocked"}}}});
    }
    return json.dump();
  }

  std::string sign(const std::string& host, const std::string& der) {
    const auto* cursor = reinterpret_cast<const uint8_t*>(der.data());
    const std::unique_ptr<X509_REQ, decltype(&X509_REQ_free)> request(
        d2i_X509_REQ(nullptr, &cursor, static_cast<long>(der.size())), X509_REQ_free);
    KeyPtr key(X509_REQ_get_pubkey(request.get()));
    Terms terms{.common_name = "leaf",
                .hosts = {host},
                .from = io->wall_time(),
                .until = io->wall_time() + lifetime};
    if (spoil) {
      spoil(terms, key);
    }
    return to_pem(issue(terms, std::move(key), &root).chain.front().get());
  }

  const FakeIo* io;
  const Challenges* challenges;
  Duration lifetime = days(90);
  bool silent = false;
  std::set<std::string> blocked;
  std::string verdict_if_blocked = "invalid";
  std::function<std::optional<HttpResponse>(const std::string& step)> interfere;
  std::function<void(Terms&, KeyPtr&)> spoil;

  std::map<std::string, int> requests;  // By step.
  std::map<std::string, Placed> orders;
  std::set<std::string> nonces;
  int nonces_made = 0;
  Identity root = issue({.common_name = "root"}, new_key(), nullptr);
};

class AcmeManager : public testing::Test {
 protected:
  AcmeManager() {
    io_.server = [this](const HttpRequest& request) { return ca_.answer(request); };
  }

  std::shared_ptr<const Plan> plan_of(const std::vector<std::string>& hosts = {"a.test"}) {
    auto plan = std::make_shared<Plan>();
    plan->store = folder_.path();
    plan->cas[fake_directory] = {.directory = fake_directory};
    plan->challenges = {ChallengeType::http, ChallengeType::tls_alpn};
    for (const std::string& host : hosts) {
      plan->subjects.insert({.host = host, .directory = fake_directory});
    }
    return plan;
  }

  // As a new process.
  void start(const std::vector<std::string>& hosts = {"a.test"}, Duration run_for = 5s) {
    manager_.emplace(io_, certificates_, challenges_);
    manager_->configure(plan_of(hosts));
    pass(run_for);
  }
  void pass(Duration span) { io_.fake_clock.advance(span); }
  void refuse(const std::string& at, const HttpResponse& response, int times = 1'000'000) {
    ca_.interfere = [at, response, times](const std::string& step) mutable {
      return step == at && times-- > 0 ? std::optional(response) : std::nullopt;
    };
  }

  Certificates::Entry served(const std::string& host = "a.test") {
    return certificates_.find({.host = host, .directory = fake_directory});
  }
  Status status() { return manager_->statuses().front(); }
  int issued() { return ca_.requests["finalize"]; }
  int tries() { return ca_.requests["directory"]; }
  std::filesystem::path stored(const std::string& name) {
    return Store(folder_.path(), fake_directory).folder() / name;
  }

  TestFolder folder_;
  FakeIo io_;
  Certificates certificates_;
  Challenges challenges_;
  FakeCa ca_{.io = &io_, .challenges = &challenges_};
  std::optional<Manager> manager_;
};

TEST(AcmeChallenges, AreStillAnsweredAfterTwoUpgrades) {
  Challenges first;
  const Challenges::Posted open(first, {.token = "open", .key_authorization = "open.print"});
  for (int count = 0; count < 100; ++count) {
    const Challenges::Posted ended(first, {.token = "t" + std::to_string(count)});
  }
  Challenges second;
  second.take_over(first.hand_over());
  Challenges third;
  third.take_over(second.hand_over());
  EXPECT_EQ(third.body_for("/.well-known/acme-challenge/open"), "open.print");
  EXPECT_EQ(third.body_for("/.well-known/acme-challenge/t99"), "");
}

TEST_F(AcmeManager, OrdersOnceAndSleepsUntilTheRenewal) {
  start({"a.test"}, 0s);
  EXPECT_TRUE(served().awaited && certificates_.awaits_any());
  pass(5s);
  const auto first = served().identity;
  ASSERT_TRUE(first);
  EXPECT_FALSE(certificates_.awaits_any());
  EXPECT_EQ(challenges_.body_for("/.well-known/acme-challenge/t"), "");
  using std::filesystem::perms;
  for (const char* file : {"account.pem", "hosts/a.test/certificate.pem"}) {
    EXPECT_EQ(std::filesystem::status(stored(file)).permissions(),
              perms::owner_read | perms::owner_write);
  }

  start();
  EXPECT_EQ(status().state, Status::State::valid);
  io_.alarms_set = 0;
  pass(days(57) - 1min);
  EXPECT_EQ(tries(), 1);
  EXPECT_EQ(io_.alarms_set, 0);
  pass(days(3) + 1min);
  EXPECT_EQ(issued(), 2);
  EXPECT_NE(EVP_PKEY_eq(served().identity->key.get(), first->key.get()), 1);
}

TEST_F(AcmeManager, RenewsAShortCertificateAtHalfItsLife) {
  ca_.lifetime = 10h;
  start({"a.test"}, 4h + 39min);
  EXPECT_EQ(issued(), 1);
  pass(22min);
  EXPECT_EQ(issued(), 2);
}

TEST_F(AcmeManager, GoesByTheCalendar) {
  start();
  io_.move_calendar(days(100));
  pass(0s);
  EXPECT_TRUE(served().awaited);
  pass(5s);
  EXPECT_EQ(issued(), 2);

  ca_.silent = true;
  manager_->configure(plan_of({"b.test"}));
  pass(40s);
  ca_.silent = false;
  io_.move_calendar(-days(365));
  pass(80s);
  EXPECT_TRUE(served("b.test").identity);
  EXPECT_FALSE(served().identity) << "its route has gone";
}

TEST_F(AcmeManager, ManyHostsShareAnAccountAndAFailingOneHoldsUpNoOther) {
  ca_.interfere = [this](const std::string& step) {
    const bool first = step == "new" && ca_.requests["new"] == 1;
    return first ? std::optional(acme_refusal(429, "rateLimited", days(3))) : std::nullopt;
  };
  start({"a.test", "b.test", "c.test", "d.test", "e.test", "f.test"});
  EXPECT_EQ(issued(), 5);
  EXPECT_LT(ca_.requests["account"], 3);
  EXPECT_THAT(status().why, HasSubstr("the CA answers 429 for the order: no (rateLimited)"));
}

TEST_F(AcmeManager, FallsBackToTheOtherChallenge) {
  ca_.blocked = {"http-01"};
  start();
  EXPECT_TRUE(served().identity);

  ca_.verdict_if_blocked = "pending";
  start({"b.test"}, 2min);
  EXPECT_TRUE(served("b.test").identity);
}

TEST_F(AcmeManager, BacksOffFromFailedChallengesUntilAReload) {
  ca_.blocked = {"http-01", "tls-alpn-01"};
  start({"a.test"}, 30min);
  EXPECT_EQ(ca_.requests["new"], 4);
  EXPECT_EQ(status().error, "http-01 failed: blocked; tls-alpn-01 failed: blocked");
  EXPECT_THAT(status().why, testing::EndsWith("UTC, or after a reload"));
  EXPECT_FALSE(served().awaited);

  ca_.blocked.clear();
  manager_->configure(plan_of());
  pass(5s);
  EXPECT_EQ(status().state, Status::State::valid);
}

// Let's Encrypt bars a host after 1,152 failed validations in a row, and forgives one a day.
TEST_F(AcmeManager, AHostThatKeepsFailingIsTriedOnceADay) {
  ca_.blocked = {"http-01", "tls-alpn-01"};
  start({"a.test"}, days(10));
  const int at_first = ca_.requests["new"];
  pass(days(10));
  EXPECT_LE(ca_.requests["new"] - at_first, 20);
}

TEST_F(AcmeManager, ASilentCaLeavesTheCertificateInService) {
  start();
  const WallTime expires = *status().expires;
  ca_.silent = true;
  pass(days(62));
  EXPECT_EQ(validity_of(*served().identity).until, expires);
  EXPECT_EQ(status().state, Status::State::failing);
  EXPECT_EQ(status().error, "no answer from the CA for the directory: timed out");
  EXPECT_LT(tries(), 32);

  ca_.silent = false;
  pass(8h);
  EXPECT_EQ(status().state, Status::State::valid);
  EXPECT_GT(status().expires, expires);
}

TEST_F(AcmeManager, RetryAfterOutlastsRestartsAndReloads) {
  refuse("new", acme_refusal(503, "serverInternal", days(2)), 1);
  start();
  start({"a.test", "b.test"}, days(1));
  EXPECT_EQ(manager_->statuses().back().error, "the CA has asked rouse to wait");
  manager_->configure(plan_of({"a.test", "b.test"}));
  pass(days(1) - 1min);
  EXPECT_EQ(tries(), 1);
  pass(2min);
  EXPECT_EQ(issued(), 2);
}

TEST_F(AcmeManager, ACrashLoopDoesNotDefeatTheBackoff) {
  ca_.silent = true;
  for (int crashes = 0; crashes < 90; ++crashes) {
    start({"a.test"}, 20s);
  }
  EXPECT_EQ(tries(), 2);
  EXPECT_EQ(status().error, "rouse stopped during the last order");
}

TEST_F(AcmeManager, OneRestartDuringAnOrderCostsNoWait) {
  start({"a.test"}, 25ms);
  ASSERT_EQ(tries(), 1);
  start({"a.test"}, 10ms);
  EXPECT_TRUE(served().awaited);
  pass(5s);
  EXPECT_EQ(status().state, Status::State::valid);
}

TEST_F(AcmeManager, FetchesACertificateWhoseAnswerWasLost) {
  io_.server = [this](const HttpRequest& request) {
    const std::optional<HttpResponse> response = ca_.answer(request);
    return request.url.find("/finalize/") == std::string::npos ? response : std::nullopt;
  };
  start({"a.test"}, 1h);
  EXPECT_EQ(status().state, Status::State::valid);
  EXPECT_EQ(issued(), 1);
}

TEST_F(AcmeManager, ASlowClockDoesNotUseUpTheCasCertificates) {
  ca_.spoil = [](Terms& terms, KeyPtr&) { terms.from += 14h; };
  start();
  EXPECT_EQ(status().state, Status::State::valid);

  ca_.spoil = [](Terms& terms, KeyPtr&) { terms.from += days(2); };
  start({"b.test"}, 30min);
  EXPECT_EQ(issued(), 1 + 2);
}

TEST_F(AcmeManager, GetsOverPassingFaultsWithinOneOrder) {
  int number = 0;
  for (const auto& [step, response] : {std::pair{"new", acme_refusal(400, "badNonce")},
                                       std::pair{"new", acme_refusal(400, "accountDoesNotExist")},
                                       std::pair{"finalize", HttpResponse{.status = 500}},
                                       std::pair{"chain", HttpResponse{.status = 502}}}) {
    refuse(step, response, 1);
    start({fmt::format("{}.test", ++number)});
    EXPECT_EQ(status().state, Status::State::valid) << status().why;

    refuse(step, response);
    start({fmt::format("{}.test", ++number)}, 30s);
    EXPECT_EQ(status().state, Status::State::failing) << status().why;
  }
}

TEST_F(AcmeManager, RefusesACertificateThatDoesNotFit) {
  const std::map<std::string, std::function<void(Terms&, KeyPtr&)>> faults{
      {"is not the key of", [](Terms&, KeyPtr& key) { key = new_key(); }},
      {"is not for", [](Terms& terms, KeyPtr&) { terms.hosts = {"other.test"}; }},
      {"is valid from", [](Terms& terms, KeyPtr&) { terms.until = terms.from - 1h; }},
      {"clock says", [](Terms& terms, KeyPtr&) { terms.from += days(2); }}};
  for (int number = 0; const auto& [complaint, spoil] : faults) {
    const std::string host = fmt::format("{}.test", ++number);
    ca_.spoil = spoil;
    start({host});
    EXPECT_FALSE(served(host).identity);
    EXPECT_THAT(status().error, HasSubstr(complaint));
  }
}

TEST_F(AcmeManager, ACertificateThatIsDueOnArrivalIsNotOrderedInALoop) {
  ca_.spoil = [](Terms& terms, KeyPtr&) { terms.from -= days(1000); };
  start({"a.test"}, 1h);
  EXPECT_TRUE(served().identity);
  EXPECT_EQ(issued(), 3);
}

TEST_F(AcmeManager, TwoProcessesOrderOnceAndOneThatHasStoppedNever) {
  Certificates others;
  Manager other(io_, others, challenges_);
  other.configure(plan_of());
  start({"a.test"}, days(61));
  EXPECT_EQ(issued(), 2);
  EXPECT_EQ(other.statuses().front().expires, status().expires);

  manager_.reset();
  other.configure(plan_of({"b.test"}));
  pass(25ms);
  other.stop();
  pass(1h);
  EXPECT_EQ(issued(), 2);
  EXPECT_FALSE(others.awaits_any());
  start({"b.test"});
  EXPECT_EQ(issued(), 3);
}

TEST_F(AcmeManager, KeepsDamagedFilesAside) {
  for (const char* file :
       {"account.pem", "hosts/a.test/certificate.pem", "hosts/a.test/last-order.json"}) {
    folder_.write(stored(file), "damaged");
  }
  start();
  EXPECT_EQ(status().state, Status::State::valid);
  EXPECT_EQ(std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder_.path()),
                                  [](const std::filesystem::directory_entry& entry) {
                                    return entry.is_regular_file() &&
                                           read_file(entry.path()) == "damaged";
                                  }),
            2);
}

// A folder in the way of a draft stops root too.
TEST_F(AcmeManager, AnUnwritableStoreLosesNothing) {
  for (const char* file : {"last-order.json.new", "certificate.pem.new"}) {
    std::filesystem::create_directories(stored("hosts/a.test") / file);
  }
  start({"a.test"}, 1h);
  EXPECT_EQ(tries(), 0);
  EXPECT_THAT(status().error, HasSubstr("cannot write"));
  EXPECT_FALSE(served().awaited);

  std::filesystem::remove(stored("hosts/a.test/last-order.json.new"));
  pass(1h);
  EXPECT_TRUE(served().identity);
  EXPECT_EQ(status().state, Status::State::failing);

  std::filesystem::remove(stored("hosts/a.test/certificate.pem.new"));
  pass(6min);
  start();
  EXPECT_EQ(status().state, Status::State::valid);
  EXPECT_EQ(issued(), 1);
}

TEST_F(AcmeManager, OpensVersion1OfTheStore) {
  const Identity identity = issue({.common_name = "stored",
                                   .hosts = {"a.test"},
                                   .from = io_.wall_time() - days(80),
                                   .until = io_.wall_time() + days(10)},
                                  new_key(), nullptr);
  const std::string account = to_pem(new_key().get());
  const std::string ca = "v1/ca.test-b37908d4ca9f0ca8/";
  folder_.write(ca + "account.pem", account);
  folder_.write(ca + "hosts/a.test/certificate.pem",
                to_pem(identity.key.get()) + to_pem(identity.chain.front().get()));
  folder_.write(ca + "hosts/a.test/last-order.json",
                R"({"at": 1893542400, "error": "refused", "failures": 2, "pauses_ca": false,
                    "retry_after": 7200, "wait": 120})");
  start();
  EXPECT_EQ(status().why,
            "the certificate for a.test is valid until 2030-01-12 00:00 UTC, and renewal is "
            "failing: refused; the next try is at 2030-01-02 02:00 UTC");
  pass(2h);
  EXPECT_EQ(issued(), 1);
  EXPECT_EQ(read_file(stored("account.pem")), account);
}

}  // namespace
}  // namespace rouse::certs::acme
