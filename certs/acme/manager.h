#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "certs/acme/certificates.h"
#include "certs/acme/challenges.h"
#include "certs/acme/io.h"
#include "certs/acme/plan.h"
#include "certs/acme/status.h"

namespace rouse::certs::acme {

class ManagedHost;

// Keeps a Plan's certificates in service and renewed. It lives on the control loop, and between
// orders it has one alarm, for the next that is due.
class Manager : NonCopyable {
 public:
  static constexpr size_t most_orders_at_once = 4;  // From one CA.

  Manager(Io& io, Certificates& certificates, Challenges& challenges);
  ~Manager();

  // Null for none. When it returns, handshakes for the new hosts wait for their certificates.
  void configure(std::shared_ptr<const Plan> plan);
  // For a process that no longer accepts connections, and so could answer no challenge.
  void stop();

  [[nodiscard]] std::vector<Status> statuses() const;

 private:
  // What the hosts of one CA have in common just now.
  struct CaState {
    size_t renewing = 0;
    std::string account;
    WallTime paused_until;
  };

  void reconcile();
  [[nodiscard]] std::map<std::string, CaState> ca_states() const;

  Io& io_;
  Certificates& certificates_;
  Challenges& challenges_;
  std::shared_ptr<const Plan> plan_ = std::make_shared<const Plan>();
  bool stopped_ = false;
  Timer soon_;
  Io::Pending alarm_;
  std::map<Subject, std::unique_ptr<ManagedHost>> hosts_;
};

}  // namespace rouse::certs::acme
