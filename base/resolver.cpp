#include "base/resolver.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

namespace rouse {

std::vector<SocketAddress> resolve_now(const HostPort& address) {
  if (const auto ip = address.host.empty() ? Ip() : Ip::parse(address.host)) {
    return {{.ip = *ip, .port = address.port}};
  }
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(address.host.c_str(), nullptr, &hints, &first)) {
    throw std::runtime_error(
        fmt::format("cannot resolve {}: {}", address.text(), ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    found.push_back({.ip = SocketAddress::from_native(entry->ai_addr).ip, .port = address.port});
  }
  // A fixed order, so that a server which rotates its records does not look like a change.
  std::ranges::sort(found, {}, [](const auto& one) { return std::pair(!one.ip.is_v4(), one.ip); });
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

struct Lookup::Job {
  Lookup* owner;
  HostPort address;
  Answer answer;
  uv_work_t request{.data = this};
};

Lookup::Lookup(Loop& loop, HostPort address, std::function<void(Answer)> callback)
    : job_(new Job{.owner = this, .address = std::move(address)}), callback_(std::move(callback)) {
  const auto resolve = [](uv_work_t* request) {
    auto& job = *static_cast<Job*>(request->data);
    try {
      job.answer.addresses = resolve_now(job.address);
    } catch (const std::runtime_error& error) {
      job.answer.error = error.what();
    }
  };
  uv_queue_work(loop.uv(), &job_->request, resolve, [](uv_work_t* request, int /*status*/) {
    const std::unique_ptr<Job> job(static_cast<Job*>(request->data));
    if (job->owner != nullptr) {
      job->owner->job_ = nullptr;
      std::exchange(job->owner->callback_, nullptr)(std::move(job->answer));
    }
  });
}

Lookup::~Lookup() {
  if (job_ != nullptr) {
    job_->owner = nullptr;
    uv_cancel(reinterpret_cast<uv_req_t*>(&job_->request));
  }
}

}  // namespace rouse
