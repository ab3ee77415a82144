#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "config/model/fwd.h"
#include "proxy/listener/server.h"
#include "proxy/transport/shared_state.h"

namespace rouse::proxy {

// One worker's listeners and their clients. It keeps them within the limits on connections and
// memory.
class ListenerManager : NonCopyable {
 public:
  ListenerManager(Loop& loop, SharedState& shared, Acceptor& acceptor);
  ~ListenerManager() {
    loop_.after_each_event([] {});
  }

  // The connections of a listener that has gone or changed finish and close.
  void configure(const std::shared_ptr<const config::Config>& config,
                 std::vector<ListenSocket> sockets);
  // Stops accepting, and calls back once the last connection has closed.
  void drain(std::function<void()> on_drained, Drain cause = Drain::urgent);

  template <typename Visit>
  void for_each(Visit visit) {
    servers_.for_each(visit);
  }

 private:
  void retire(Server& server, Drain cause);
  void tell_if_drained();
  void watch_buffers();
  void shed_heaviest();

  Loop& loop_;
  SharedState& shared_;
  Acceptor& acceptor_;
  BufferLimit::Account buffers_;
  DeferredDeleteSet<Server> servers_;
  std::function<void()> on_drained_;
};

}  // namespace rouse::proxy
