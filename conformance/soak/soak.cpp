#include "conformance/soak/soak.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "conformance/support/harness/metrics.h"

namespace rouse::conformance {
namespace {

constexpr const char* killing = "backend killed";
constexpr const char* lulling = "calls at the moment of sleep or a doze";

uint32_t number_in_environment(const char* name, uint32_t otherwise) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? static_cast<uint32_t>(std::stoul(value)) : otherwise;
}

}  // namespace

void issue_soak_certificates(const Certificates& certificates,
                             const std::filesystem::path& journals) {
  certificates.issue({.name = "front", .hosts = "DNS:web.test,DNS:api.test,DNS:sealed.test"});
  certificates.issue({.name = "vault", .hosts = "DNS:vault.test"});
  std::filesystem::copy_file(certificates.cert("vault"), journals / "vault.pem");
  std::filesystem::copy_file(certificates.key("vault"), journals / "vault.key");
}

std::string soak_services_yaml(const std::function<std::string(const std::string&)>& driver_of,
                               const std::string& ca_file, Duration retention,
                               const std::string& doze_steps) {
  return fmt::format(
      "{{web: {{{}, routes: [{{host: web.test}}], "
      "scale: {{max: 2, target: 2, retention: {}ms}}, doze: {{after: {}ms, {}}}}}, "
      "api: {{{}, routes: [{{host: api.test}}], protocol: http2}}, "
      "db: {{{}}}, "
      "vault: {{{}, routes: [{{host: vault.test, tls: passthrough}}, {{host: sealed.test}}], "
      "tls: {{ca: '{}', server_name: vault.test}}}}}}",
      driver_of("web"), 2 * retention / 1ms, retention / 1ms, doze_steps, driver_of("api"),
      driver_of("db"), driver_of("vault"), ca_file);
}

Duration soak_length() { return std::chrono::seconds(number_in_environment("SOAK_SECONDS", 0)); }

Soak::Soak(Site site, const Certificates& certificates)
    : site_(std::move(site)),
      certificates_(certificates),
      seed_(number_in_environment("SOAK_SEED", std::random_device()() % 1'000'000)),
      random_(seed_),
      ledger_(site_.journals),
      footprints_(site_.spare_descriptors) {
  site_.faults.insert(site_.faults.begin(), {killing, lulling});
  say(fmt::format("seed {}", seed_));
}

bool Soak::goes_on() const {
  return !testing::Test::HasFailure() && (waves_ < site_.fewest_waves || now() - start_ < length_);
}

void Soak::wave(std::vector<Fault> faults) {
  std::ranges::shuffle(faults, random_);
  std::vector<std::jthread> clients =
      start_clients(site_.addresses, certificates_, ledger_, static_cast<uint32_t>(random_()));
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
  const Ledger::Totals& totals = ledger_.settle();
  std::string progress = fmt::format("wave {}, {} calls, {} wakes, {} excused", ++waves_,
                                     totals.calls, totals.wakes, totals.excused);
  for (const Replica& replica : site_.replicas()) {
    progress += "; " + footprints_.take(replica.name, replica.pid);
  }
  if (now() >= next_progress_ || testing::Test::HasFailure()) {
    next_progress_ = now() + 30s;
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
  rows(kinds_of_call(), totals.answered);
  row("faults", "");
  rows(site_.faults, faults_);
  row("services", "");
  rows({"wakes", "dozes", "sleeps"},
       {{"wakes", totals.wakes}, {"dozes", dozes()}, {"sleeps", totals.sleeps}});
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

Soak::Fault Soak::lull(const std::string& service) {
  return {lulling, [this, service] {
            ledger_.set_paused(service, true);
            await("calls to end", [&] { return ledger_.open_calls(service) == 0; });
            std::this_thread::sleep_for(between(site_.retention * 3 / 4, site_.retention * 5 / 4));
            ledger_.set_paused(service, false);
            await_calls(service);
          }};
}

std::string Soak::any_service() { return soak_services.at(random_() % soak_services.size()); }

Duration Soak::between(Duration least, Duration most) {
  return Duration(std::uniform_int_distribution(least.count(), most.count())(random_));
}

void Soak::await_calls(const std::string& service, size_t count) {
  const size_t goal = ledger_.ended_calls(service) + count;
  await("answers from " + service, [&] { return ledger_.ended_calls(service) >= goal; });
}

// Of several replicas, only the holder of the Lease has the series.
void Soak::await_sleep(const std::string& service) const {
  const std::vector<Replica> replicas = site_.replicas();
  const std::string series = "rouse_service_state{service=" + service + ",state=asleep}";
  await(service + " to sleep", [&] {
    const bool asleep = std::ranges::any_of(replicas, [&](const Replica& replica) {
      return parse_metrics(connect_to(replica.admin).fetch({.target = "/metrics"}).body)[series] >
             0;
    });
    if (!asleep) {
      std::this_thread::sleep_for(site_.retention / 4);  // A scrape is much work.
    }
    return asleep;
  });
}

size_t Soak::dozes() const {
  double sum = 0;
  for (const Replica& replica : site_.replicas()) {
    const Response scraped = connect_to(replica.admin).fetch({.target = "/metrics"});
    sum += parse_metrics(scraped.body)["rouse_dozes_total{service=web,result=paused}"];
  }
  return static_cast<size_t>(sum);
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
