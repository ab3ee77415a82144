#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/event/loop.h"
#include "config/model/fwd.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/listener/listener_manager.h"

namespace rouse::proxy {

// A thread with its own loop, listening sockets, connections and backend pools. Its methods are
// for the thread that made it.
class Worker : NonCopyable {
 public:
  Worker(SharedState& shared, const certs::Keyring& keyring, AccessLog& access_log);

  Executor& executor() { return loop_; }

  // These come into force together with the next router, so that no listener leads to a service
  // that is not there. The connections of a listener that has gone or changed finish and close.
  void configure(std::shared_ptr<const config::Config> config,
                 std::vector<ListenSocket> listen_sockets);
  // From the next request on. The first must come before start().
  void set_router(Router router);
  void start();
  // Stops accepting. Calls back, on the worker's thread, once the last connection has closed.
  void drain(std::function<void()> on_drained);
  // The same for an upgrade, which hurries no client and ends no stream. drain() may follow.
  void make_way(std::function<void()> on_drained);
  // Calls back, on the worker's thread, with the requests that were for no service.
  void count_unrouted(std::function<void(const activator::RequestTally&)> callback);
  // Ends the requests that are left, and joins the thread.
  void stop();

 private:
  struct Update {
    std::shared_ptr<const config::Config> config;  // Null if there are none.
    std::vector<ListenSocket> listen_sockets;
  };

  Update next_update_;
  Loop loop_{Loop::Role::worker};
  WorkerContext context_;
  ListenerManager listeners_;
  std::thread thread_;
};

}  // namespace rouse::proxy
