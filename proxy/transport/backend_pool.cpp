#include "proxy/transport/backend_pool.h"

#include "base/net/socket.h"
#include "proxy/tls/tls_channel.h"

namespace rouse::proxy {

namespace {

// Fails as a socket would that the kernel had no descriptor for.
class Undialled final : public Channel {
 public:
  Undialled(Clock& clock, Handler& handler) : Channel(clock, handler, State::connecting) {
    deferred_flush_.start_soon();
  }

 private:
  void write(std::string_view /*bytes*/) override {}
  void reset_on_close() override {}
  [[nodiscard]] size_t unsent() const override { return 0; }
  void flush_deferred() override {
    fail({.cause = "its limit of open files leaves room for no more connections to backends",
          .of_shortage = true});
  }
};

}  // namespace

Link Dialer::dial(Channel::Handler& handler, std::optional<config::Protocol> protocol) const {
  Loop& loop = context.connections.loop();
  Quota::Share place(*quota);
  if (!place.take(1)) {
    return {.channel = std::make_unique<Undialled>(loop, handler)};
  }
  std::unique_ptr<Channel> channel = std::make_unique<Socket>(loop, address, handler);
  if (tls != nullptr) {
    channel = std::make_unique<TlsChannel>(loop, std::move(channel),
                                           tls->new_session(address.ip, protocol), handler);
  }
  return {.channel = std::move(channel), .party = quota, .place = std::move(place)};
}

ResetReason reset_reason_of_dialling(const Channel::Error& error) {
  if (error.of_protocol) {
    return ResetReason::broken;
  }
  return error.of_shortage ? ResetReason::shortage : ResetReason::unreachable;
}

}  // namespace rouse::proxy
