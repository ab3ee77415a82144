#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <utility>

#include "base/net/address.h"
#include "base/time/time.h"

namespace rouse::proxy {

// Costly work that clients can cause. Each lane gets an equal share of the time (start-time fair
// queueing), and within a lane the clients take turns.
template <typename Item>
class FairQueue {
 public:
  struct Origin {
    uintptr_t lane = 0;
    Ip::Bytes client{};
  };

  // A lane takes this many items, and as many again from clients that have none in it.
  explicit FairQueue(size_t lane_size) : lane_size_(lane_size) {}

  [[nodiscard]] bool empty() const { return size_ == 0; }

  // False if there is no room.
  [[nodiscard]] bool push(const Origin& origin, Item item) {
    Lane& lane = lanes_[origin.lane];
    if (lane.size >= (lane.clients.contains(origin.client) ? lane_size_ : 2 * lane_size_)) {
      return false;
    }
    lane.start = std::max(lane.start, time_);
    lane.clients[origin.client].push_back(std::move(item));
    ++lane.size;
    ++size_;
    return true;
  }

  // It must be in the queue.
  void erase(const Origin& origin, const Item& item) {
    Lane& lane = lanes_.at(origin.lane);
    const auto client = lane.clients.find(origin.client);
    client->second.erase(std::ranges::find(client->second, item));
    count_out(lane, client);
  }

  // It must not be empty.
  Item pop() {
    // A lane that has had more than its share is remembered even while it is empty.
    std::erase_if(lanes_, [this](const auto& entry) {
      return entry.second.size == 0 && entry.second.start <= time_;
    });
    Lane& lane = std::ranges::min_element(lanes_, {}, [](const auto& entry) {
                   return std::pair(entry.second.size == 0, entry.second.start);
                 })->second;
    time_ = std::max(time_, lane.start);
    auto client = lane.clients.upper_bound(lane.last_served);
    client = client != lane.clients.end() ? client : lane.clients.begin();
    lane.last_served = client->first;
    Item item = std::move(client->second.front());
    client->second.pop_front();
    count_out(lane, client);
    return item;
  }

  // Tells what an item of that lane has cost.
  void charge(uintptr_t lane, Duration cost) {
    if (empty()) {
      lanes_.clear();  // It has kept nobody waiting.
    } else {
      Duration& start = lanes_[lane].start;
      start = std::max(start, time_) + cost;
    }
  }

 private:
  using Clients = std::map<Ip::Bytes, std::list<Item>>;

  struct Lane {
    Clients clients;
    Ip::Bytes last_served{};
    size_t size = 0;
    Duration start{};  // Of its next turn.
  };

  void count_out(Lane& lane, Clients::iterator client) {
    if (client->second.empty()) {
      lane.clients.erase(client);
    }
    --lane.size;
    --size_;
  }

  size_t lane_size_;
  std::map<uintptr_t, Lane> lanes_;
  size_t size_ = 0;
  Duration time_{};  // The start of the latest turn, counted in the time that each lane has had.
};

}  // namespace rouse::proxy
