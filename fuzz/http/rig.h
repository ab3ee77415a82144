#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "activator/gate.h"
#include "fuzz/http/witness.h"
#include "proxy/forwarder.h"
#include "proxy/server.h"

namespace rouse::fuzz {

// One worker of rouse, with one listener and one service that has a backend or is asleep.
class Rig : Pinned {
 public:
  Rig(Loop& loop, config::Service service, const config::Listener& listener);

  // Returns the address that the client is known by.
  std::string accept(Descriptor client);
  void toggle_backend();
  // As when clients wait for a place.
  void make_room();
  // As when a drain has run out of time.
  void expire() { forwarder_.expire_all(); }

  [[nodiscard]] const std::deque<Testimony>& testimonies() const { return witness_.testimonies(); }
  // For when every timeout has passed.
  void check_that_nothing_is_left();

 private:
  Quota places_{1000};
  Quota held_bytes_{size_t{256} << 10};
  Quota held_connections_{3};
  Quota backend_places_{5};
  activator::Commons commons_{.held_bytes = Quota::Party(held_bytes_),
                              .held_connections = Quota::Party(held_connections_)};
  activator::Rotation rotation_;
  activator::Gate gate_;
  certs::Keyring keyring_;
  proxy::AccessLog access_log_;
  proxy::Forwarder forwarder_;
  Witness witness_{forwarder_};
  proxy::Server server_;
  uint32_t clients_ = 0;
};

}  // namespace rouse::fuzz
