#include "conformance/support/harness/load.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <random>
#include <stdexcept>

#include "conformance/support/harness/harness.h"

namespace rouse::conformance {
namespace {

constexpr unsigned wave_clients = 8;

}  // namespace

LongRequest::LongRequest(const Rouse& rouse, const Journal& journal) : client_(rouse.connect()) {
  static std::atomic<int> count = 0;
  const std::string key = std::to_string(++count);
  release_file_ = journal.path() + "." + key;
  client_.send(Request{.method = "POST", .target = "/linger?key=" + key});
  head_ = client_.read_response_head();
  if (head_.status != 200) {
    throw std::runtime_error("a long request got " + verdict(head_));
  }
}

void LongRequest::finish() {
  std::ofstream(release_file_).close();
  EXPECT_EQ(client_.read_body(), "hello") << "a long request was cut";
}

std::vector<LongRequest> occupy(const Rouse& rouse, const Journal& journal, size_t count) {
  std::vector<LongRequest> requests;
  requests.reserve(count);
  while (requests.size() < count) {
    requests.emplace_back(rouse, journal);
  }
  return requests;
}

void finish_all(std::vector<LongRequest>& requests) {
  std::ranges::for_each(requests, &LongRequest::finish);
}

void expect_answers(const Rouse& rouse, size_t count, const std::string& target) {
  std::vector<Connection> clients;
  clients.reserve(count);
  while (clients.size() < count) {
    clients.push_back(rouse.send({.target = target}));
  }
  for (Connection& client : clients) {
    EXPECT_EQ(verdict(client.read_response()), "200");
  }
}

Response tell_backend(const Rouse& rouse, size_t index, const std::string& target) {
  const HostPort address =
      HostPort::parse(rouse.service().all.at(fmt::format("backends.{}.address", index))).value();
  return connect_to({.ip = Ip::parse(address.host).value(), .port = address.port})
      .fetch({.target = target});
}

Waves::Waves(const Rouse& rouse, const Journal& journal, Duration step)
    : rouse_(rouse), journal_(journal), step_(step) {
  threads_.reserve(wave_clients + 1);
  threads_.emplace_back([this] { swing(); });
  for (unsigned number = 0; number < wave_clients; ++number) {
    threads_.emplace_back([this, number] { act_as_client(number); });
  }
}

void Waves::swing() {
  std::mt19937 random(4);
  for (bool high = true; !over_; high = !high) {
    const auto few = static_cast<unsigned>(random() % 3);
    active_clients_ = high ? wave_clients - few : few;
    const Duration length = step_ + step_ * static_cast<int>(random() % 100) / 100;
    (void)eventually([this] { return over_.load(); }, length);
  }
}

void Waves::act_as_client(unsigned number) {
  std::mt19937 random(number);
  while (!over_) {
    if (number >= active_clients_) {
      std::this_thread::sleep_for(20ms);
      continue;
    }
    const Duration longest = random() % 8 == 0 ? step_ : step_ / 10;
    const std::string id = std::to_string(sent_++);
    std::string outcome;
    try {
      outcome = verdict(rouse_.fetch(
          {.method = "POST",
           .target = fmt::format("/sleep?ms={}", random() % static_cast<size_t>(longest / 1ms)),
           .headers = {{"X-Id", id}},
           .body = "once"}));
    } catch (const std::exception& error) {
      outcome = error.what();
    }
    if (outcome != "200") {
      const std::scoped_lock lock(mutex_);
      failures_.push_back(fmt::format("request {}: {}", id, outcome));
      over_ = true;
    }
  }
}

void Waves::stop() {
  over_ = true;
  std::ranges::for_each(threads_, &std::thread::join);
  threads_.clear();
}

void Waves::expect_nothing_lost(Duration span, size_t stops) {
  const auto enough = [&] { return now() >= start_ + span && journal_.count("term") >= stops; };
  EXPECT_TRUE(eventually([&] { return over_ || enough(); }, span + 2 * wait_limit))
      << "too few backends were stopped";
  stop();
  EXPECT_THAT(failures_, testing::IsEmpty());

  std::vector<int> arrivals(sent_);
  for (const Event& request : journal_.events("request")) {
    ++arrivals.at(std::stoul(request.id));
  }
  EXPECT_THAT(arrivals, testing::Each(1));
  std::cout << sent_ << " requests, and " << journal_.count("term") << " backends stopped\n";
}

}  // namespace rouse::conformance
