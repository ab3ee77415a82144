#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "activator/callers/callers.h"
#include "activator/callers/shared_directory.h"
#include "base/event/clock.h"
#include "config/model/private_port.h"

namespace rouse::activator::callers {

// Says what keeps callers from a service: in the log, in an Event on its Service, and in `rouse
// why`.
class CallerReporter : NonCopyable {
 public:
  // Of each port. Anyone can cause any number.
  static constexpr Duration between_refusals = 1min;
  static constexpr Duration refusal_shown_for = 10min;

  CallerReporter(kube::Cluster& cluster, SharedDirectory& directory, const Ip& own_address,
                 Callers::Callbacks callbacks);
  ~CallerReporter() { directory_.when_refused({}); }

  void configure(const std::vector<config::PrivatePort>& ports);
  void review_soon();

 private:
  struct Port {
    config::PrivatePort settings;
    std::string obstacle;
    bool exposed = false;
    std::string refusal;
    Instant refused_at;
  };

  void review();
  void report_refusal(const std::string& port_name, const std::string& text);
  void warn(const Port& port, const char* reason, const std::string& text, bool with_event);

  kube::Cluster& cluster_;
  SharedDirectory& directory_;
  Ip own_address_;
  Callers::Callbacks callbacks_;
  std::map<std::string, Port> ports_;
  std::map<std::string, std::string> notes_;  // By service.
  Duration review_took_{};
  Timer review_timer_;
  Timer expiry_timer_;
  std::shared_ptr<CallerReporter*> self_ = std::make_shared<CallerReporter*>(this);  // For mail.
};

}  // namespace rouse::activator::callers
