#include "activator/simulation/mesh.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace rouse::activator::simulation {
namespace {

constexpr Duration lease_duration = 15s;
constexpr Duration renew_deadline = 10s;
constexpr Duration lease_retry = 2s;
// How long a peer keeps to a cordon that is not renewed, and an exchange that may have brought it.
constexpr Duration cordon_life = 15s + 2s;

}  // namespace

struct Mesh::Exchange {
  // The first to come counts.
  static void end(const std::weak_ptr<Exchange>& exchange, PeerNetwork::Reply reply) {
    if (const auto open = exchange.lock(); open && open->on_reply) {
      open->caller.post(
          [exchange, on_reply = std::exchange(open->on_reply, nullptr), reply = std::move(reply)] {
            if (!exchange.expired()) {
              on_reply(reply);
            }
          });
    }
  }

  Thread& caller;
  PeerNetwork::OnReply on_reply;
};

class Mesh::Member final : public PeerNetwork {
 public:
  Member(Mesh& mesh, Thread& control, uint16_t port, Answer answer)
      : mesh_(mesh), control_(control), port_(port), answer_(std::move(answer)) {}
  ~Member() override {
    mesh_.members_.erase(port_);
    mesh_.note_trouble(0s);
    if (holds_lease()) {
      mesh_.offer_lease(lease_duration - lease_retry);
    }
  }

  [[nodiscard]] const std::string& identity() const override { return control_.name(); }
  [[nodiscard]] std::string directory() const override { return "the mesh"; }
  [[nodiscard]] std::set<SocketAddress> members() const override { return listed_; }
  [[nodiscard]] std::string doubt_of_members() const override {
    return listed_.empty() ? "the other replicas are not known yet" : "";
  }

  Call send(const SocketAddress& member, std::string body, Duration limit,
            OnReply on_reply) override {
    const auto exchange = std::make_shared<Exchange>(Exchange{control_, std::move(on_reply)});
    const std::weak_ptr call = exchange;
    const Way way{.from = port_, .to = member.port, .at_once = mesh_.at_once_};
    if (!way.at_once) {
      mesh_.world_.later(limit, [call] { Exchange::end(call, {.error = "timed out"}); });
    }
    mesh_.carry(way, [&mesh = mesh_, way, body = std::move(body), call] {
      if (const auto peer = mesh.members_.find(way.to); peer != mesh.members_.end()) {
        peer->second->receive({.from = way.to, .to = way.from, .at_once = way.at_once}, body, call);
      } else {
        Exchange::end(call, {.error = "connection refused"});
      }
    });
    return exchange;
  }
  void set_token(std::string /*token*/) override {}

  [[nodiscard]] bool holds_lease() const override { return mesh_.holder_ == this; }
  [[nodiscard]] std::string lease_holder() const override {
    return mesh_.holder_ != nullptr ? mesh_.holder_->identity() : "";
  }
  void release_lease() override {
    contends_ = false;
    if (holds_lease()) {
      mesh_.world_.note("lease is released", "by {}", identity());
      mesh_.offer_lease(0s);
      callbacks().on_lease_change();
    }
  }

  [[nodiscard]] bool contends() const { return contends_; }
  void tell_of_lease() const { callbacks().on_lease_change(); }
  void tell_of_list() { list_news_.start(mesh_.world_.dice.up_to(mesh_.watch_lag_)); }

 private:
  void receive(Way back, const std::string& body, const std::weak_ptr<Exchange>& call) {
    control_.post([this, back, body, call] {
      answer_(body, [&mesh = mesh_, back, call](std::optional<std::string> answer) {
        mesh.carry(back, [call, answer = std::move(answer)] {
          Exchange::end(call, {.body = answer, .error = answer ? "" : "it answers 400"});
        });
      });
    });
  }

  Mesh& mesh_;
  Thread& control_;
  uint16_t port_;
  Answer answer_;
  std::set<SocketAddress> listed_;
  bool contends_ = true;
  Timer list_news_{control_, [this] {
                     listed_ = mesh_.listed_;
                     callbacks().on_members_change();
                   }};
};

std::unique_ptr<PeerNetwork> Mesh::join(Thread& control, uint16_t port, Answer answer) {
  auto member = std::make_unique<Member>(*this, control, port, std::move(answer));
  members_[port] = member.get();
  listed_.insert({Ip::loopback_v4(), port});
  publish_list();
  if (holder_ == nullptr && !std::exchange(lease_on_offer_, true)) {
    offer_lease(0s);
  }
  return member;
}

void Mesh::unlist(uint16_t port) {
  listed_.erase({Ip::loopback_v4(), port});
  publish_list();
}

void Mesh::note_trouble(Duration length) {
  troubled_until_ = std::max(troubled_until_, world_.now() + length + cordon_life);
}

void Mesh::publish_list() {
  for (const auto& [port, member] : members_) {
    member->tell_of_list();
  }
}

void Mesh::silence(uint16_t port) {
  if (world_.now() < silent_until_[port]) {
    return;
  }
  const Duration length = world_.dice.up_to(world_.dice.one_in(4) ? 25s : 4s);
  silent_until_[port] = world_.now() + length;
  note_trouble(length);
  world_.note("peer falls silent", "at port {}", port);
  world_.later(length, [this, port] { world_.note("peer is heard again", "at port {}", port); });
}

void Mesh::carry_at_once(const std::function<void()>& sender) {
  at_once_ = true;
  sender();
  at_once_ = false;
}

void Mesh::carry(Way way, std::function<void()> arrival) {
  const auto [from, to, at_once] = way;
  if (at_once) {
    arrival();
    return;
  }
  Duration delay = world_.dice.mostly_up_to(2ms, 40ms);
  const Instant heard_at = std::max(silent_until_[from], silent_until_[to]);
  if (from != to && world_.now() < heard_at) {
    if (world_.dice.one_in(2)) {
      world_.note("message is lost", "from port {} to {}", from, to);
      return;
    }
    world_.note("message comes late", "from port {} to {}", from, to);
    delay += heard_at - world_.now();
  }
  world_.later(delay, std::move(arrival));
}

void Mesh::take_lease_away() {
  if (const Member* loser = holder_) {
    world_.note("lease is lost", "by {}", loser->identity());
    note_trouble(0s);
    offer_lease(lease_duration - renew_deadline);
    loser->tell_of_lease();
  }
}

void Mesh::offer_lease(Duration wait) {
  holder_ = nullptr;
  lease_on_offer_ = true;
  world_.later(wait + world_.dice.mostly_up_to(50ms, lease_retry), [this] {
    lease_on_offer_ = false;
    std::vector<Member*> contenders;
    for (const auto& [port, member] : members_) {
      if (member->contends()) {
        contenders.push_back(member);
      }
    }
    if (!contenders.empty()) {
      holder_ = world_.dice.among(contenders);
      world_.note("lease is taken", "by {}", holder_->identity());
      holder_->tell_of_lease();
    }
  });
}

}  // namespace rouse::activator::simulation
