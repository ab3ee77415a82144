#include "conformance/soak/soak.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "conformance/support/harness/metrics.h"

namespace rouse::conformance {
namespace {

uint32_t number_in_environment(const char* name, uint32_t otherwise) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? static_cast<uint32_t>(std::stoul(value)) : otherwise;
}

size_t metric_of(const Soak::Replica& replica, const std::string& series) {
  const Response scraped = connect_to(replica.admin).fetch({.target = "/metrics"});
  return static_cast<size_t>(parse_metrics(scraped.body)[series]);
}

size_t total_of(const std::map<pid_t, size_t>& counts) {
  size_t total = 0;
  for (const auto& [pid, count] : counts) {
    total += count;
  }
  return total;
}

}  // namespace

void write_soak_files(const Certificates& certificates, const std::filesystem::path& journals,
                      const Folder& secrets) {
  certificates.issue({.name = "front",
                      .hosts = "DNS:web.test,DNS:api.test,DNS:sealed.test,DNS:basic.test,"
                               "DNS:keys.test,DNS:login.test"});
  certificates.issue({.name = "vault", .hosts = "DNS:vault.test"});
  std::filesystem::copy_file(certificates.cert("vault"), journals / "vault.pem");
  std::filesystem::copy_file(certificates.key("vault"), journals / "vault.key");
  std::filesystem::copy_file(certificates.cert("ca"), secrets.path() / "ca.crt");
  secrets.write("users", "soak:$5$soak$IBJqDxJ755HyEmmMmU3huIsgWmgOY3a21kOLMx6KxjC\n");
  secrets.write("keys", "right\n");
}

std::string soak_services_yaml(const std::function<std::string(const std::string&)>& driver_of,
                               const std::string& secrets, Duration retention,
                               const std::string& doze_steps) {
  return fmt::format(
      "{{web: {{{web}, routes: [{{host: web.test}}, "
      "{{host: basic.test, auth: {{basic: {{file: '{secrets}/users'}}}}}}, "
      "{{host: login.test, auth: {{forward: {{url: 'http://$host/auth', headers: [X-User]}}}}}}], "
      "busy: {{path: /busy, interval: 200ms}}, "
      "scale: {{max: 2, target: 2, retention: {sleep}ms}}, doze: {{after: {doze}ms, {steps}}}}}, "
      "api: {{{api}, protocol: http2, routes: [{{host: api.test}}, "
      "{{host: keys.test, auth: {{keys: {{file: '{secrets}/keys'}}}}}}]}}, "
      "db: {{{db}}}, "
      "login: {{{login}, routes: [{{host: login.test, path: /auth}}]}}, "
      "vault: {{{vault}, routes: [{{host: vault.test, tls: passthrough}}, {{host: sealed.test}}], "
      "tls: {{ca: '{secrets}/ca.crt', server_name: vault.test}}}}}}",
      fmt::arg("web", driver_of("web")), fmt::arg("api", driver_of("api")),
      fmt::arg("db", driver_of("db")), fmt::arg("login", driver_of(soak_login)),
      fmt::arg("vault", driver_of("vault")), fmt::arg("secrets", secrets),
      fmt::arg("sleep", 2 * retention / 1ms), fmt::arg("doze", retention / 1ms),
      fmt::arg("steps", doze_steps));
}

size_t soak_outages() { return number_in_environment("SOAK_OUTAGES", 0); }

Duration soak_length() { return std::chrono::seconds(number_in_environment("SOAK_SECONDS", 0)); }

Soak::Soak(Site site, const Certificates& certificates)
    : site_(std::move(site)),
      certificates_(certificates),
      seed_(number_in_environment("SOAK_SEED", std::random_device()() % 1'000'000)),
      random_(seed_),
      ledger_(site_.journals),
      footprints_(site_.spare) {
  say(fmt::format("seed {}", seed_));
}

bool Soak::goes_on() const {
  return !testing::Test::HasFailure() && (waves_ < site_.fewest_waves || now() - start_ < length_);
}

void Soak::wave(std::vector<Fault> faults) {
  std::ranges::shuffle(faults, random_);
  std::vector<std::jthread> clients =
      start_clients(site_.doors, certificates_, ledger_, static_cast<uint32_t>(random_()));
  const auto await_all = [this] {
    for (const std::string service : soak_services) {
      await_calls(service);
    }
  };
  await_all();
  for (const Fault& fault : faults) {
    fault.inflict();
    ++faults_[fault.name];
  }
  await_all();
  std::ranges::for_each(clients, &std::jthread::request_stop);
  clients.clear();

  for (const std::string service : soak_services) {
    await_sleep(service);
  }
  await_sleep(soak_login);
  count_dozes();
  const Ledger::Totals& totals = ledger_.settle();
  std::string progress = fmt::format("wave {}, {} calls, {} wakes, {} excused", ++waves_,
                                     totals.calls, totals.wakes, totals.excused);
  for (const Replica& replica : site_.replicas()) {
    progress += "; " + footprints_.take(replica.name, replica.pid);
  }
  if (now() >= next_progress_ || testing::Test::HasFailure()) {
    next_progress_ = now() + 15s;
    say(progress);
  }
}

void Soak::report() const {
  const Ledger::Totals& totals = ledger_.totals();
  std::string table = fmt::format("{} waves with seed {}\n", waves_, seed_);
  const auto row = [&table](const std::string& name, const auto& value) {
    table += fmt::format("  {:<44} {:>16}\n", name, value);
  };
  const bool cut_short = testing::Test::HasFailure();
  const auto rows = [&](const std::vector<std::string>& names, Tally tally) {
    for (const std::string& name : names) {
      EXPECT_TRUE(cut_short || tally[name] > 0) << "this never happened: " << name;
      row("  " + name, tally[name]);
    }
  };
  row("calls, and those answered by kind", totals.calls);
  rows(kinds_of_call(site_.doors), totals.answered);
  row("faults", "");
  rows(site_.faults, faults_);
  row("services", "");
  rows({"wakes", "dozes", "sleeps"},
       {{"wakes", totals.wakes}, {"dozes", total_of(dozes_)}, {"sleeps", totals.sleeps}});
  row("longest call, in ms", totals.longest / 1ms);
  row("excused, since their backend was killed", totals.excused);
  row("lost", totals.lost);
  row("doubled", totals.doubled);
  if (!cut_short) {
    for (const auto& [name, change] : footprints_.judge()) {
      row(name, change);
    }
  }
  say(table);
}

// No call begins meanwhile. One that was on its way to the backend would be in no journal, and
// could not be told from one that rouse has lost.
Soak::Fault Soak::kill(const std::string& service) {
  return {killing, [this, service] {
            std::optional<SoakBackend> victim;
            await("a call to " + service, [&] {
              ledger_.set_paused(service, true);
              await("calls to reach " + service, [&] { return ledger_.all_arrived(service); });
              victim = ledger_.condemn(service);
              ledger_.set_paused(service, victim.has_value());
              return victim.has_value();
            });
            const pid_t pid = site_.process_of(*victim);
            ::kill(pid, SIGKILL);
            await("the end of a backend", [pid] { return ::kill(pid, 0) < 0; });
            const size_t interrupted = ledger_.open_calls(service);
            ledger_.set_paused(service, false);
            await_calls(service, interrupted + 3);
          }};
}

Soak::Fault Soak::lull(const std::string& service, const Action& meanwhile) {
  return {
      lulling, [this, service, meanwhile] {
        without_calls(service, [&] {
          std::this_thread::sleep_for(between(site_.retention * 3 / 4, site_.retention * 5 / 4));
          meanwhile();
        });
      }};
}

Soak::Fault Soak::doze(const Action& meanwhile) {
  return {dozing, [this, meanwhile] {
            without_calls("web", [&] {
              // The state is `dozing` before the pause has begun. A slow machine can miss the doze.
              const size_t before = count_dozes();
              await_metrics("web to doze", [&] { return count_dozes() > before || sleeps("web"); });
              meanwhile();
            });
          }};
}

// If its backend is stopped or frozen, the job never ends, since no call comes to resume it.
Soak::Fault Soak::work(const Action& meanwhile) {
  return {working, [this, meanwhile] {
            without_calls("web", [&] {
              const size_t finished = ledger_.finished_jobs("web");
              const Duration span = between(site_.retention * 3 / 2, site_.retention * 5 / 2);
              const Request order{
                  .target = "/work",
                  .headers = {{"Host", "web.test"}, {"X-Pause", std::to_string(span / 1ms)}}};
              EXPECT_EQ(connect_to(site_.doors.at(Door::listeners).http).fetch(order).status, 200);
              meanwhile();
              await("the end of a job", [&] { return ledger_.finished_jobs("web") > finished; });
            });
          }};
}

void Soak::without_calls(const std::string& service, const Action& action) {
  ledger_.set_paused(service, true);
  await("calls to end", [&] { return ledger_.open_calls(service) == 0; });
  action();
  ledger_.set_paused(service, false);
  await_calls(service);
}

std::string Soak::any_service() { return soak_services.at(random_() % soak_services.size()); }

Duration Soak::between(Duration least, Duration most) {
  return Duration(std::uniform_int_distribution(least.count(), most.count())(random_));
}

void Soak::await_calls(const std::string& service, size_t count) {
  const size_t goal = ledger_.ended_calls(service) + count;
  await("answers from " + service, [&] { return ledger_.ended_calls(service) >= goal; });
}

void Soak::await_sleep(const std::string& service) const {
  await_metrics(service + " to sleep", [&] { return sleeps(service); });
}

void Soak::await_metrics(const std::string& what, const std::function<bool()>& holds) const {
  await(what, [&] {
    const bool held = holds();
    if (!held) {
      std::this_thread::sleep_for(site_.retention / 4);  // A scrape is much work.
    }
    return held;
  });
}

// Of several replicas, only the holder of the Lease has the series.
bool Soak::sleeps(const std::string& service) const {
  return std::ranges::any_of(site_.replicas(), [&](const Replica& replica) {
    return metric_of(replica, "rouse_service_state{service=" + service + ",state=asleep}") > 0;
  });
}

size_t Soak::count_dozes() {
  for (const Replica& replica : site_.replicas()) {
    dozes_[replica.pid] = metric_of(replica, "rouse_dozes_total{service=web,result=paused}");
  }
  return total_of(dozes_);
}

void Soak::await(const std::string& what, const std::function<bool()>& holds) {
  if (!eventually(holds, 4 * wait_limit)) {
    throw std::runtime_error("waited in vain for " + what);
  }
}

void Soak::say(const std::string& text) const {
  const auto seconds = (now() - start_) / 1s;
  std::cout << fmt::format("{} {}:{:02}: {}\n", site_.name, seconds / 60, seconds % 60, text)
            << std::flush;
}

}  // namespace rouse::conformance
