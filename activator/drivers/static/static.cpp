#include "activator/drivers/static/static.h"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "activator/drivers/local/local_port.h"
#include "base/log/log.h"
#include "base/net/resolver.h"
#include "base/time/backoff.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// An endpoint's addresses, as of the last lookup that found any.
class StaticEndpoint : NonCopyable {
 public:
  StaticEndpoint(Loop& loop, HostPort name, const Log& log, std::function<void()> on_answer)
      : loop_(loop),
        name_(std::move(name)),
        log_(log),
        on_answer_(std::move(on_answer)),
        next_lookup_(loop, [this] { look_up(); }) {
    if (!name_.path.empty()) {
      known_.addresses = {SocketAddress::at(UnixPath(name_.path))};
    } else if (const auto ip = Ip::parse(name_.host)) {
      known_.addresses = {{.ip = *ip, .port = name_.port}};
    } else {
      look_up();
    }
  }

  [[nodiscard]] const Lookup::Answer& known() const { return known_; }

 private:
  static constexpr Duration refresh_interval = 30s;

  void look_up() {
    lookup_.emplace(loop_, name_, [this](Lookup::Answer answer) { take(std::move(answer)); });
  }

  void take(Lookup::Answer answer) {
    if (answer.error.empty()) {
      known_ = std::move(answer);
      retries_.reset();
      next_lookup_.start(refresh_interval);
    } else {
      if (std::exchange(known_.error, answer.error) != answer.error) {
        log_.warn("{}", answer.error);
      }
      next_lookup_.start(retries_.next());
    }
    on_answer_();
  }

  Loop& loop_;
  HostPort name_;
  ReservedPort reserved_{name_.port};
  const Log& log_;
  std::function<void()> on_answer_;
  Lookup::Answer known_;
  Backoff retries_{250ms, refresh_interval};
  std::optional<Lookup> lookup_;
  Timer next_lookup_;
};

class StaticSource final : public EndpointSource {
 public:
  StaticSource(Loop& loop, const config::Service& service) : loop_(loop), log_(service.name) {
    configure(service);
  }

  // An endpoint that stays keeps its addresses, even if its name cannot be looked up just now.
  void configure(const config::Service& service) override {
    protocol_ = service.protocol.value_or(config::Protocol::http1);
    auto before = std::exchange(endpoints_, {});
    for (const HostPort& name : std::get<config::Static>(service.driver).endpoints) {
      endpoints_.insert(before.extract(name.text()));
      endpoints_.try_emplace(name.text(), loop_, name, log_, [this] { update(); });
    }
    update();
  }

 private:
  void update() {
    ObservedEndpoints next{.synced = true};
    std::set<SocketAddress> listed;
    for (const auto& [name, endpoint] : endpoints_) {
      const auto& [addresses, error] = endpoint.known();
      if (!error.empty()) {
        next.obstacle = error;
      } else if (addresses.empty()) {
        next.synced = observed().synced;
      }
      for (const SocketAddress& address : addresses) {
        if (listed.insert(address).second) {
          next.endpoints.push_back(
              {.id = address.text(), .addresses = {address}, .protocol = protocol_});
        }
      }
    }
    publish(std::move(next));
  }

  Loop& loop_;
  Log log_;
  config::Protocol protocol_ = config::Protocol::http1;
  std::map<std::string, StaticEndpoint> endpoints_;
};

}  // namespace

std::shared_ptr<EndpointSource> open_static(Loop& loop, const config::Service& service) {
  return std::make_shared<StaticSource>(loop, service);
}

}  // namespace rouse::activator
