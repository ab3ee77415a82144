#pragma once

#include <array>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "conformance/soak/client.h"
#include "conformance/soak/footprints.h"
#include "conformance/soak/ledger.h"
#include "conformance/support/harness/harness.h"

namespace rouse::conformance {

inline constexpr std::array soak_services{"web", "api", "db", "vault"};

// Issues "front" for rouse's TLS listener, and puts the backends' certificate among the journals.
void issue_soak_certificates(const Certificates& certificates,
                             const std::filesystem::path& journals);

// The `services` of rouse.yaml, on one line. "db" is for a `tcp` listener. "web" dozes when the
// others go to sleep, and sleeps one `retention` later. `doze_steps` are further members of `doze`.
std::string soak_services_yaml(const std::function<std::string(const std::string&)>& driver_of,
                               const std::string& ca_file, Duration retention,
                               const std::string& doze_steps);

// SOAK_SECONDS in the environment. It is 0 among the other tests, for the fewest waves.
Duration soak_length();

// Waves of calls with faults in them, and between the waves lulls in which every service sleeps.
// SOAK_SEED in the environment repeats its choices.
class Soak : NonCopyable {
 public:
  struct Replica {
    std::string name;
    pid_t pid = 0;
    SocketAddress admin;
  };

  // Where it takes place.
  struct Site {
    std::string name;
    Addresses addresses;
    std::filesystem::path journals;
    Duration retention{};
    size_t fewest_waves = 0;
    size_t spare_descriptors = 0;
    std::function<std::vector<Replica>()> replicas;
    std::function<pid_t(const SoakBackend&)> process_of;
    std::vector<std::string> faults;  // Those beyond kill() and lull(). Each must happen.
  };

  struct Fault {
    std::string name;
    std::function<void()> inflict;
  };

  Soak(Site site, const Certificates& certificates);

  // False once its time is over or something has failed.
  [[nodiscard]] bool goes_on() const;
  [[nodiscard]] size_t waves() const { return waves_; }
  // Inflicts them in a random order, while the clients call.
  void wave(std::vector<Fault> faults);
  // Prints the table. The test fails if a rouse has grown, or a kind of call or fault is missing.
  void report() const;

  // SIGKILL for a backend that has calls.
  Fault kill(const std::string& service);
  // No call for about one retention, so that the next ones come as it goes to sleep or dozes.
  Fault lull(const std::string& service);

  // For other faults. Those that wait throw if it is in vain.
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] std::string any_service();
  [[nodiscard]] Duration between(Duration least, Duration most);
  void await_calls(const std::string& service, size_t count = 3);
  void await_sleep(const std::string& service) const;
  static void await(const std::string& what, const std::function<bool()>& holds);

 private:
  [[nodiscard]] size_t dozes() const;  // Since each replica started.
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
  Instant next_progress_;
};

}  // namespace rouse::conformance
