#include "config/ports/slice_plan.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "config/ports/numbering.h"
#include "config/ports/slice_format.h"

namespace rouse::config::ports {
namespace {

// Services and replicas come and go, while numbers are given, bound and listed in any order.
class PortsWorld {
 public:
  explicit PortsWorld(unsigned seed) : random_(seed) {}

  void step() {
    now_ += std::chrono::seconds(below(40));
    switch (below(8)) {
      case 0:
        change_a_service();
        break;
      case 1:
        change_a_replica();
        break;
      case 2:
      case 3:
        give_numbers();
        break;
      case 4:
      case 5:
        if (!record_.replicas.empty()) {
          bind(record_.replicas.at(below(record_.replicas.size())));
        }
        break;
      default:
        write_slices(below(4));
    }
  }

  // Left alone, every port gets a number and every slice all the replicas that serve.
  void expect_to_settle() {
    for (int round = 0; round < 8; ++round) {
      now_ += number_rest;
      give_numbers();
      std::ranges::for_each(record_.replicas, [this](Replica& each) { bind(each); });
      write_slices(view_.services.size() + view_.slices.size());
    }
    const Record settled = record_;
    EXPECT_THAT(assign_numbers(record_, view_, range, now_), testing::IsEmpty());
    EXPECT_EQ(record_, settled);
    EXPECT_THAT(plan_slices(record_, view_), testing::IsEmpty());

    std::set<Ip> serving;
    for (const Replica& replica : record_.replicas) {
      if (replica.stage == Replica::Stage::serving) {
        serving.insert(replica.beacon.ip);
      }
    }
    for (const auto& [name, service] : view_.services) {
      if (service.handed_back) {
        EXPECT_FALSE(view_.slices.contains(name));
      } else if (!serving.empty()) {
        EXPECT_EQ(view_.slices.at(name).content.addresses, serving);
        EXPECT_EQ(view_.slices.at(name).content.ports.size(), service.ports.size());
      }
    }
    for (const auto& [name, slice] : view_.slices) {
      EXPECT_TRUE(view_.services.contains(name));
    }
  }

 private:
  // So small that numbers must come round again.
  static constexpr PortRange range{.first = 100, .last = 123};

  struct Use {
    PortKey port;
    std::chrono::sys_seconds last;
  };

  size_t below(size_t limit) { return random_() % limit; }

  void change_a_service() {
    const ObjectName name{below(2) == 0 ? "a" : "b", below(2) == 0 ? "api" : "db"};
    const size_t change = below(5);
    if (change == 0) {
      view_.services.erase(name);
      return;
    }
    View::Service& service = view_.services[name];
    if (service.uid.empty() || change == 1) {
      service.uid = fmt::format("uid{}", ++serial_);
    }
    service.handed_back = change == 2;
    service.ports = {{.name = ""}};
    if (below(2) == 0) {
      service.ports = {{.name = "http"}, {.name = below(2) == 0 ? "admin" : "grpc"}};
    }
  }

  void change_a_replica() {
    std::vector<Replica>& replicas = record_.replicas;
    if (replicas.size() <= below(4)) {
      const Ip address = Ip::parse(fmt::format("10.0.0.{}", ++serial_ % 256)).value();
      replicas.push_back({.id = std::to_string(serial_), .beacon = {.ip = address, .port = 1}});
      occupied_[replicas.back().id] = static_cast<uint16_t>(range.first + below(100));
      return;
    }
    const auto replica = std::next(replicas.begin(), static_cast<int>(below(replicas.size())));
    if (below(3) == 0 || replica->stage == Replica::Stage::closing) {
      replicas.erase(replica);
    } else {
      replica->stage = replica->stage == Replica::Stage::serving ? Replica::Stage::leaving
                                                                 : Replica::Stage::closing;
    }
  }

  void bind(Replica& replica) {
    replica.listening.clear();
    replica.taken.clear();
    for (const auto& [number, assignment] : record_.numbers) {
      if (assignment.state != Assignment::State::released) {
        (number == occupied_.at(replica.id) ? replica.taken : replica.listening).insert(number);
      }
    }
  }

  // Each time as a new writer would, which has only the stored record.
  void give_numbers() {
    const Record before = record_;
    record_ = Record::read(before.write()).value();
    ASSERT_EQ(record_, before);
    assign_numbers(record_, view_, range, now_);

    std::set<PortKey> numbered;
    for (const auto& [number, assignment] : record_.numbers) {
      if (assignment.state == Assignment::State::current) {
        EXPECT_TRUE(numbered.insert(assignment.port).second) << "a port has two numbers";
      }
      if (assignment.state != Assignment::State::released) {
        note_use(number, assignment.port);
      }
    }
    for (const auto& [number, assignment] : before.numbers) {
      const bool is_taken = std::ranges::any_of(
          before.replicas,
          [its = number](const Replica& each) { return each.taken.contains(its); });
      if (assignment.state == Assignment::State::current && !is_taken && exists(assignment.port)) {
        EXPECT_EQ(record_.numbers.at(number), assignment);
      }
    }
  }

  void note_use(uint16_t number, const PortKey& port) {
    EXPECT_TRUE(number >= range.first && number <= range.last);
    if (const auto use = uses_.find(number); use != uses_.end() && use->second.port != port) {
      EXPECT_GE(now_, use->second.last + number_rest) << number << " is reused too soon";
    }
    uses_[number] = {.port = port, .last = now_};
  }

  [[nodiscard]] bool exists(const PortKey& port) const {
    return std::ranges::any_of(view_.services, [&port](const auto& entry) {
      return entry.second.uid == port.service_uid && !entry.second.handed_back &&
             std::ranges::count(entry.second.ports, port.port_name, &kube::Port::name) > 0;
    });
  }

  void write_slices(size_t most) {
    for (auto& [name, slice] : view_.slices) {
      slice.abandoned = !view_.services.contains(name);
    }
    std::vector<SliceChange> plan = plan_slices(record_, view_);
    std::ranges::shuffle(plan, random_);
    plan.resize(std::min(most, plan.size()));
    for (const SliceChange& change : plan) {
      expect_to_drop_no_port(change);
      if (change.content) {
        expect_only_listeners(change.service, *change.content);
        view_.slices[change.service] = {.content = *change.content, .version = "1"};
      } else {
        view_.slices.erase(change.service);
      }
    }
  }

  void expect_only_listeners(const ObjectName& service, const Slice& slice) {
    for (const kube::Port& port : slice.ports) {
      const PortKey key{service.namespace_name, slice.service_uid, port.name};
      note_use(port.number, key);
      for (const Ip& address : slice.addresses) {
        EXPECT_EQ(record_.numbers.at(port.number).port, key);
        EXPECT_TRUE(serves(address, port.number));
      }
    }
  }

  // A slice that works stays at work, on every port that its Service still has.
  void expect_to_drop_no_port(const SliceChange& change) const {
    const auto old = view_.slices.find(change.service);
    if (old == view_.slices.end()) {
      return;
    }
    const Slice& was = old->second.content;
    const bool works = std::ranges::any_of(was.addresses, [&](const Ip& address) {
      return std::ranges::all_of(
          was.ports, [&](const kube::Port& port) { return serves(address, port.number); });
    });
    for (const kube::Port& port : was.ports) {
      if (works && exists({"", was.service_uid, port.name})) {
        const Slice next = change.content.value_or(Slice());
        EXPECT_FALSE(next.addresses.empty());
        EXPECT_EQ(std::ranges::count(next.ports, port.name, &kube::Port::name), 1) << port.name;
      }
    }
  }

  [[nodiscard]] bool serves(const Ip& address, uint16_t number) const {
    return std::ranges::any_of(record_.replicas, [&](const Replica& each) {
      return each.beacon.ip == address && each.stage != Replica::Stage::closing &&
             each.listening.contains(number);
    });
  }

  std::mt19937 random_;
  std::chrono::sys_seconds now_{};
  unsigned serial_ = 0;
  Record record_;
  View view_;
  std::map<std::string, uint16_t> occupied_;  // By replica: a number that it cannot bind.
  std::map<uint16_t, Use> uses_;
};

TEST(SlicePlan, NumbersAreStableAndSlicesListOnlyListenersWhateverComesAndGoes) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    PortsWorld world(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) {
      world.step();
    }
    world.expect_to_settle();
  }
}

TEST(SlicePlan, OnceItsOwnerHasGoneNoSliceIsMadeOrGivenAnotherOwner) {
  View view{.services = {{{"a", "api"}, {.uid = "u", .ports = {{.name = "http"}}}}},
            .owner = {.kind = View::Owner::Kind::cluster_role, .uid = "role"}};
  Record record{
      .numbers = {{100, {.port = {"a", "u", "http"}}}},
      .replicas = {{.beacon = {.ip = Ip::parse("10.0.0.1").value()}, .listening = {100}}}};
  const Slice made = plan_slices(record, view).at(0).content.value();
  EXPECT_EQ(made.owner_uid, "role");

  view.owner = {.kind = View::Owner::Kind::gone};
  EXPECT_THAT(plan_slices(record, view), testing::IsEmpty());
  view.slices[{"a", "api"}] = {.content = made, .version = "1"};
  record.replicas.front().stage = Replica::Stage::closing;
  const Slice emptied = plan_slices(record, view).at(0).content.value();
  EXPECT_EQ(emptied.owner_uid, "role");
  EXPECT_THAT(emptied.addresses, testing::IsEmpty());
}

TEST(SlicePlan, AGatewaysSliceHasNodesAndKeepsAReplicaThatIsLeavingAsTerminating) {
  const Ip old = Ip::parse("10.0.0.1").value();
  const Ip fresh = Ip::parse("10.0.0.2").value();
  View view{.services = {{{"a", "g"}, {.uid = "u", .ports = {{.name = "p"}}, .of_gateway = true}}},
            .nodes = {{old, "one"}, {fresh, "two"}}};
  Record record{
      .numbers = {{100, {.port = {"a", "u", "p"}}}},
      .replicas = {{.beacon = {.ip = old}, .stage = Replica::Stage::closing, .listening = {100}},
                   {.beacon = {.ip = fresh}, .listening = {100}}}};
  const SliceChange change = plan_slices(record, view).at(0);
  const Slice read =
      read_slice(kube::EndpointSlice::parse(kube::Json::parse(request_for(change, "i", {}).body)))
          .content;
  EXPECT_THAT(read.addresses, testing::ElementsAre(fresh));
  EXPECT_THAT(read.terminating, testing::ElementsAre(old));
  EXPECT_EQ(read.nodes, view.nodes);

  view.slices[{"a", "g"}] = {.content = change.content.value(), .version = "1"};
  EXPECT_THAT(plan_slices(record, view), testing::IsEmpty());
  record.replicas.pop_back();
  EXPECT_THAT(plan_slices(record, view).at(0).content.value().terminating, testing::IsEmpty());
}

TEST(PortNumbering, OneNamespaceCannotTakeAllAndOneThatCannotBeListedKeepsItsOwn) {
  constexpr PortRange range{.first = 100, .last = 119};
  View view;
  for (int count = 0; count < 20; ++count) {
    view.services[{"a", std::to_string(count)}] = {.uid = std::to_string(count), .ports = {{}}};
  }
  view.services[{"b", "api"}] = {.uid = "b", .ports = {{}}};
  Record record;
  const auto shortages = assign_numbers(record, view, range, {});
  EXPECT_THAT(shortages, testing::Each(testing::Pair(
                             testing::Field(&ObjectName::namespace_name, "a"), Shortage::share)));
  EXPECT_EQ(record.numbers.size(), 16);

  const Record before = record;
  assign_numbers(record, {.unknown_namespaces = {""}}, range, {});
  assign_numbers(record, {.unknown_namespaces = {"a", "b"}}, range, {});
  EXPECT_EQ(record, before);
}

}  // namespace
}  // namespace rouse::config::ports
