#include "proxy/transport/buffer_limit.h"

#include <map>
#include <queue>
#include <utility>

namespace rouse::proxy {

bool BufferLimit::Account::report() {
  const std::ptrdiff_t own = block_bytes_in_use();
  return (limit_.used_ += own - std::exchange(reported_, own)) > limit_.bytes_;
}

size_t BufferLimit::Account::excess() {
  if (!report()) {
    return 0;
  }
  // Stopping just under the limit would mean a search for the heaviest after every read.
  const std::ptrdiff_t goal = limit_.bytes_ / 8 * 7;
  return static_cast<size_t>(std::max<std::ptrdiff_t>(
      std::min(limit_.used_ - goal, reported_ - (goal / limit_.accounts_)), 0));
}

std::vector<size_t> choose_heaviest(std::span<const Holding> holdings, size_t excess) {
  struct Client {
    size_t bytes = 0;
    std::priority_queue<std::pair<size_t, size_t>> connections;  // Their bytes and places.
  };
  std::map<Ip, Client> clients;
  for (size_t place = 0; const auto& [address, bytes] : holdings) {
    clients[address].bytes += bytes;
    clients[address].connections.emplace(bytes, place++);
  }
  std::priority_queue<std::pair<size_t, Ip>> ranking;
  for (const auto& [address, client] : clients) {
    ranking.emplace(client.bytes, address);
  }
  std::vector<size_t> chosen;
  for (size_t freed = 0; freed < excess && !ranking.empty() && ranking.top().first > 0;) {
    const auto [total, address] = ranking.top();
    ranking.pop();
    auto& connections = clients[address].connections;
    const auto [bytes, place] = connections.top();
    connections.pop();
    chosen.push_back(place);
    freed += bytes;
    ranking.emplace(total - bytes, address);
  }
  return chosen;
}

}  // namespace rouse::proxy
