#pragma once

#include <array>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "conformance/soak/client.h"
#include "conformance/soak/footprints.h"
#include "conformance/soak/ledger.h"
#include "conformance/support/harness/harness.h"

namespace rouse::conformance {

inline constexpr std::array soak_services{"web", "api", "db", "vault"};
// Forward auth's service. It sleeps and wakes too, but has no clients of its own.
inline constexpr const char* soak_login = "login";

// Issues "front" for rouse's TLS listener, puts the backends' certificate among the journals, and
// the files that the services name into `secrets`.
void write_soak_files(const Certificates& certificates, const std::filesystem::path& journals,
                      const Folder& secrets);

// The `services` of rouse.yaml, on one line. "db" is for a `tcp` listener. "web" dozes when the
// others go to sleep, and sleeps one `retention` later. `doze_steps` are further members of `doze`.
std::string soak_services_yaml(const std::function<std::string(const std::string&)>& driver_of,
                               const std::string& secrets, Duration retention,
                               const std::string& doze_steps);

// SOAK_SECONDS in the environment. It is 0 among the other tests, for the fewest waves.
Duration soak_length();
// SOAK_OUTAGES in the environment. If it is not 0, the cluster's only faults are so many outages.
size_t soak_outages();

// Waves of calls with faults in them, and between the waves lulls in which every service sleeps.
// SOAK_SEED in the environment repeats its choices.
class Soak : NonCopyable {
 public:
  static constexpr const char* killing = "backend killed";
  static constexpr const char* lulling = "calls at the moment of sleep or a doze";
  static constexpr const char* dozing = "calls during a doze";
  static constexpr const char* working = "a job that outlasts its call";

  struct Replica {
    std::string name;
    pid_t pid = 0;
    SocketAddress admin;
  };

  // Where it takes place.
  struct Site {
    std::string name;
    Doors doors;
    std::filesystem::path journals;
    Duration retention{};
    size_t fewest_waves = 0;
    Footprints::Spare spare;
    std::function<std::vector<Replica>()> replicas;
    std::function<pid_t(const SoakBackend&)> process_of;
    std::vector<std::string> faults;  // Each must happen.
  };

  using Action = std::function<void()>;

  struct Fault {
    std::string name;
    Action inflict;
  };

  Soak(Site site, const Certificates& certificates);

  // False once its time is over or something has failed.
  [[nodiscard]] bool goes_on() const;
  [[nodiscard]] size_t waves() const { return waves_; }
  [[nodiscard]] bool is_past_half() const { return now() - start_ >= length_ / 2; }
  // Inflicts them in a random order, while the clients call.
  void wave(std::vector<Fault> faults);
  // Prints the table. The test fails if a rouse has grown, or a kind of call or fault is missing.
  void report() const;

  // SIGKILL for a backend that has calls.
  Fault kill(const std::string& service);
  // No call for about one retention, so that the next ones come as it goes to sleep or dozes.
  Fault lull(const std::string& service, const Action& meanwhile = [] {});
  // No call to "web" until it dozes.
  Fault doze(const Action& meanwhile = [] {});
  // No call to "web" until a job has ended, which lasts longer than it takes to doze.
  Fault work(const Action& meanwhile = [] {});

  // For other faults. Those that wait throw if it is in vain.
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] std::string any_service();
  [[nodiscard]] Duration between(Duration least, Duration most);
  void await_calls(const std::string& service, size_t count = 3);
  void await_sleep(const std::string& service) const;
  static void await(const std::string& what, const std::function<bool()>& holds);

 private:
  void without_calls(const std::string& service, const Action& action);
  void await_metrics(const std::string& what, const std::function<bool()>& holds) const;
  [[nodiscard]] bool sleeps(const std::string& service) const;
  size_t count_dozes();
  void say(const std::string& text) const;

  Site site_;
  const Certificates& certificates_;
  uint32_t seed_;
  std::mt19937 random_;
  Instant start_ = now();
  Duration length_ = soak_length();
  Ledger ledger_;
  Footprints footprints_;
  size_t waves_ = 0;
  Tally faults_;
  std::map<pid_t, size_t> dozes_;  // Each rouse counts from its own start.
  Instant next_progress_;
};

}  // namespace rouse::conformance
