#include "activator/peers/peers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "activator/members/gather.h"
#include "activator/peers/viewer.h"
#include "activator/workload/environment.h"
#include "activator/workload/workload.h"

namespace rouse::activator {
namespace {

constexpr Duration longest_handover = 5s;
constexpr Duration longest_shrink_write = 5s;
constexpr Duration serial_memory = 1min;

std::optional<OrderRefusal> refusal_in(const wire::Answer& answer) {
  using enum OrderRefusal::Code;
  if (!answer.refusal) {
    return std::nullopt;
  }
  return OrderRefusal{*answer.refusal, answer.needs_force ? needs_force : other};
}

}  // namespace

Peers::Peers(Executor& control, std::unique_ptr<PeerNetwork> network, Workloads& workloads,
             std::function<void()> on_lead_change)
    : network_(std::move(network)),
      workloads_(workloads),
      on_lead_change_(std::move(on_lead_change)),
      caller_{.loop = control, .network = *network_},
      started_(control.now()),
      members_timer_(control, [this] { sync_members(); }),
      handover_(control, [this] { hand_over(); }) {
  network_->listen({.on_members_change = [this] { members_timer_.start_soon(); },
                    .on_lease_change = [this] { sync_lease(); }});
  members_timer_.start_soon();
}

void Peers::connect(Viewer& viewer) {
  viewer_ = &viewer;
  viewer.join(*network_);
}

void Peers::sync_members() {
  const std::set<SocketAddress> members = network_->members();
  for (const SocketAddress& member : members) {
    links_.try_emplace(member, caller_, member);
  }
  std::vector<decltype(links_)::node_type> departed;
  for (auto link = links_.begin(); link != links_.end();) {
    const auto current = link++;
    if (!members.contains(current->first)) {
      departed.push_back(links_.extract(current));
    }
  }
  for (auto& link : departed) {
    link.mapped().abandon();
  }
  if (!departed.empty()) {
    start_afresh();
  }
}

void Peers::sync_lease() {
  Log().info("{}", leading() ? "leading: this replica now sizes the workloads"
                             : "this replica no longer leads");
  start_afresh();
  on_lead_change_();
}

void Peers::start_afresh() { workloads_.start_afresh(); }

Environment* Peers::environment_called(std::string_view name) const {
  return name.starts_with(Environment::peer_prefix)
             ? workloads_.find_environment(name.substr(Environment::peer_prefix.size()))
             : nullptr;
}

void Peers::share(const std::string& workload, const Share& share) {
  for (auto& [address, link] : links_) {
    link.share(workload, share);
  }
}

void Peers::poll_usage(const std::string& workload, const Cordon& cordon,
                       std::function<void(const Usage&)> callback) {
  const auto asked =
      std::ranges::count_if(links_, [](const auto& entry) { return !entry.second.leads_home(); });
  const auto take = gather(
      static_cast<size_t>(asked) + 1,
      [this, callback = std::move(callback), members = links_.size()](const Usage& sum) {
        Usage usage = sum;
        if (usage.doubt.empty()) {
          usage.doubt = links_.size() == members ? doubt_of_members() : "a replica has just come";
        }
        callback(usage);
      });
  for (auto& [address, link] : links_) {
    if (!link.leads_home()) {
      link.poll_usage({.workload = workload, .cordon = cordon}, take);
    }
  }
  caller_.loop.post([take] { take({}); });
}

std::string Peers::doubt_of_members() const {
  if (std::string doubt = network_->doubt_of_members(); !doubt.empty()) {
    return doubt;
  }
  if (std::ranges::none_of(links_, [](const auto& entry) { return entry.second.leads_home(); })) {
    return fmt::format("{} does not lead to this replica's admin port, so it may miss others too",
                       network_->directory());
  }
  return {};
}

void Peers::relay_sleep(const std::string& workload, bool force, OnOrderDone on_done) {
  struct Relay {
    size_t awaited;
    OnOrderDone on_done;
  };
  const auto relay = std::make_shared<Relay>(Relay{links_.size() + 1, std::move(on_done)});
  const auto take = [relay](const std::optional<wire::Answer>& answer) {
    const bool last = --relay->awaited == 0;
    if (relay->on_done && answer && answer->leading) {
      std::exchange(relay->on_done, nullptr)(refusal_in(*answer));
    } else if (relay->on_done && last) {
      relay->on_done(OrderRefusal{"no replica is the leader just now"});
    }
  };
  const Duration limit = std::min<Duration>(workloads_.drain_timeout, 24h) + 2min;
  for (auto& [address, link] : links_) {
    link.order({.workload = workload, .force = force}, limit, take);
  }
  take(std::nullopt);
}

void Peers::answer(std::string_view body,
                   const std::function<void(std::optional<std::string>)>& reply) {
  const std::optional<wire::Question> question = wire::read_question(body, caller_.loop.now());
  if (question && question->looks && viewer_ != nullptr) {
    viewer_->answer(body, reply);
    return;
  }
  if (!question || (!question->sleep && !comes_in_order(*question))) {
    reply(std::nullopt);
    return;
  }
  const auto send = [this, reply](wire::Answer answer) {
    answer.from = network_->identity();
    reply(wire::write(answer, caller_.loop.now()));
  };
  if (question->from == network_->identity()) {
    send({});
    return;
  }
  for (const auto& [name, share] : question->shares) {
    if (const auto workload = workloads_.find(name)) {
      workload->take_share(question->from, share);
    }
  }
  if (question->sleep) {
    answer_order(*question->sleep, send);
  } else {
    answer_polls(question->from, question->usage_polls, send);
  }
}

bool Peers::comes_in_order(const wire::Question& question) {
  const Instant now = caller_.loop.now();
  std::erase_if(heard_,
                [now](const auto& entry) { return now > entry.second.time + serial_memory; });
  Heard& heard = heard_[question.from];
  if (question.serial < heard.serial) {
    return false;
  }
  heard = {.serial = question.serial, .time = now};
  return true;
}

void Peers::answer_polls(const std::string& peer, const std::vector<wire::UsagePoll>& usage_polls,
                         const std::function<void(const wire::Answer&)>& reply) {
  const auto answer = std::make_shared<wire::Answer>(
      wire::Answer{.usages = std::vector<Usage>(usage_polls.size())});
  const auto count =
      gather(usage_polls.size() + 1, [answer, reply](const Usage&) { reply(*answer); });
  for (size_t index = 0; index < usage_polls.size(); ++index) {
    const auto take = [answer, index, count, started = started_](const Usage& usage) {
      answer->usages[index] = usage;
      // What it served before a restart is not known.
      answer->usages[index].last_end = std::max(usage.last_end, std::optional(started));
      count({});
    };
    if (const auto workload = workloads_.find(usage_polls[index].workload)) {
      workload->answer_poll(peer, usage_polls[index].cordon, take);
    } else if (Environment* environment = environment_called(usage_polls[index].workload)) {
      environment->answer_poll(peer, usage_polls[index].cordon.all_but.has_value(), take);
    } else {
      take({.doubt = "it does not know the workload"});
    }
  }
  count({});
}

void Peers::answer_order(const wire::SleepOrder& order,
                         const std::function<void(const wire::Answer&)>& reply) {
  const auto workload = workloads_.find(order.workload);
  Environment* environment = environment_called(order.workload);
  if ((!workload && environment == nullptr) || !leading()) {
    reply({});
    return;
  }
  const auto on_done = [reply](const std::optional<OrderRefusal>& refusal) {
    wire::Answer answer{.leading = true};
    if (refusal) {
      answer.refusal = refusal->message;
      answer.needs_force = refusal->code == OrderRefusal::Code::needs_force;
    }
    reply(answer);
  };
  workload ? workload->sleep(order.force, on_done) : environment->sleep(order.force, on_done);
}

bool Peers::settled() const {
  return leading() || caller_.loop.now() >= started_ + longest_shrink_write;
}

void Peers::step_down() {
  if (!std::exchange(stepping_down_, true)) {
    handover_deadline_ = caller_.loop.now() + longest_handover;
    start_afresh();
    hand_over();
  }
}

// The next holder would not know of a shrink, a pause or a resume that is under way.
void Peers::hand_over() {
  const bool shrinking = std::ranges::any_of(workloads_.named, [](const auto& entry) {
    const auto workload = entry.second.lock();
    return workload->cordon().all_but || workload->dozer().running();
  });
  if (shrinking) {
    handover_.start(20ms);
  } else {
    network_->release_lease();
  }
}

}  // namespace rouse::activator
