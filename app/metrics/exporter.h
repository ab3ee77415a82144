#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/metrics/catalogue.h"
#include "base/event/background.h"
#include "base/event/deferred_trim.h"
#include "proxy/http/stream.h"

namespace rouse::activator {
class Activator;
}
namespace rouse::proxy {
class Worker;
struct SharedState;
}  // namespace rouse::proxy

namespace rouse::app {

class Scrape;

// Makes the text of /metrics, one at a time and off the control loop. The scrapes that come
// meanwhile share the next, so none gets figures from before it asked.
class Exporter : NonCopyable {
 public:
  Exporter(Loop& control, const activator::Activator& activator, std::list<proxy::Worker>& workers,
           const proxy::SharedState& shared)
      : control_(control), activator_(activator), workers_(workers), shared_(shared) {}

  ReloadTally& reloads() { return reloads_; }
  void show_certificates(certs::acme::StatusSource source) { certificates_ = std::move(source); }

 private:
  friend class Scrape;

  // One page, in each coding that its scrapes have asked for.
  using Pages = std::map<std::optional<proxy::Coding>, std::shared_ptr<const MetricsPage>>;

  void begin_round();
  void note_unrouted(const activator::RequestTally& tally);
  void write_from(const std::string& service);
  void finish_page();
  void end_round(const Pages& pages);
  void trim_if_large();
  void make_room_for_page();

  Loop& control_;
  const activator::Activator& activator_;
  std::list<proxy::Worker>& workers_;
  const proxy::SharedState& shared_;
  WallTime started_ = std::chrono::system_clock::now();
  ReloadTally reloads_;
  certs::acme::StatusSource certificates_;

  std::list<Scrape*> scrapes_;  // Oldest first.
  uint64_t round_ = 0;
  bool in_round_ = false;
  size_t awaited_workers_ = 0;
  Figures figures_;
  std::shared_ptr<MetricsWriter> writer_;  // Shared with work that may outlive this.
  std::optional<Background<bool>> writing_;
  std::optional<Background<Pages>> finishing_;
  bool large_ = false;  // The last page was.
  DeferredTrim trimmer_{control_};
};

// One GET /metrics. It sends its page as fast as the client reads, and so never copies much of
// it.
class Scrape : NonCopyable {
 public:
  // `on_end` comes once, after the stream has been let go, and must not destroy this.
  Scrape(Exporter& exporter, proxy::StreamPtr stream, const proxy::Head& request,
         std::function<void()> on_end);
  ~Scrape();

  // For the stream's handler.
  void send_more();
  void end();

 private:
  friend class Exporter;

  void begin_response(const Exporter::Pages& pages);

  Exporter& exporter_;
  proxy::StreamPtr stream_;
  const proxy::Head& request_;
  std::function<void()> on_end_;
  std::list<Scrape*>::iterator place_;
  uint64_t round_;
  std::optional<proxy::Coding> coding_;
  std::shared_ptr<const MetricsPage> page_;
  size_t next_piece_ = 0;
  Timer timeout_;
};

}  // namespace rouse::app
