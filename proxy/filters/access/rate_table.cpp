#include "proxy/filters/access/rate_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>
#include <tuple>

#include "proxy/filters/access/address_set.h"
#include "proxy/filters/access/fingerprint.h"

namespace rouse::proxy {
namespace {

Fingerprint fingerprint_of_client(uint64_t limit, const Ip& client) {
  const Ip::Bytes network = network_of(client);
  std::array<char, sizeof(limit) + sizeof(network)> bytes{};
  std::memcpy(bytes.data(), &limit, sizeof(limit));
  std::memcpy(&bytes[sizeof(limit)], network.data(), network.size());
  return fingerprint_of({bytes.data(), bytes.size()});
}

}  // namespace

RateTable::Limit::Limit(std::string_view scope, std::span<const config::Rate> rates) {
  constexpr Duration longest = std::chrono::years(100);  // Twice this does not overflow.
  std::string name;
  for (const config::Rate& rate : rates) {
    const int64_t requests = std::max(rate.requests, 1U);
    const int64_t burst = std::max(rate.burst.value_or(rate.requests), 1U);
    const Duration interval = std::clamp<Duration>(rate.per / requests, 1ns, longest);
    paces_.push_back({.interval = interval,
                      .tolerance = interval * std::min<int64_t>(burst - 1, longest / interval)});
    name += fmt::format("{}/{},", burst, interval.count());
  }
  id_ = fingerprint_of(name.append(" ").append(scope)).front();
}

Duration RateTable::take(const Limit& limit, const Ip& client, Instant now) {
  const auto [first_owner, hash] = fingerprint_of_client(limit.id_, client);
  const size_t place = hash % sets_.size();
  Stripe& stripe = stripes_[place % stripes_.size()];
  const std::scoped_lock lock(stripe.mutex);
  now = stripe.latest = std::max(stripe.latest, now);
  Set& set = sets_[place];
  std::erase_if(set, [now](const Bucket& bucket) { return bucket.full_at <= now; });

  Duration wait{};
  for (uint64_t owner = first_owner; const Limit::Pace& pace : limit.paces_) {
    const auto bucket = std::ranges::find(set, owner++, &Bucket::owner);
    if (bucket != set.end() && bucket->full_at - now > pace.tolerance) {
      bucket->has_refused = true;
      wait = std::max(wait, bucket->full_at - now - pace.tolerance);
    }
  }
  if (wait > 0s) {
    return wait;
  }
  for (uint64_t owner = first_owner; const Limit::Pace& pace : limit.paces_) {
    if (const auto bucket = std::ranges::find(set, owner, &Bucket::owner); bucket != set.end()) {
      bucket->full_at += pace.interval;
    } else {
      make_room(set) = {.owner = owner,
                        .full_at = now + pace.interval,
                        .limit = static_cast<uint32_t>(limit.id_),
                        .has_refused = false};
    }
    ++owner;
  }
  return wait;
}

void RateTable::give_back(const Limit& limit, const Ip& client) {
  const auto [first_owner, hash] = fingerprint_of_client(limit.id_, client);
  const size_t place = hash % sets_.size();
  const std::scoped_lock lock(stripes_[place % stripes_.size()].mutex);
  Set& set = sets_[place];
  for (uint64_t owner = first_owner; const Limit::Pace& pace : limit.paces_) {
    if (const auto bucket = std::ranges::find(set, owner++, &Bucket::owner); bucket != set.end()) {
      bucket->full_at -= pace.interval;
    }
  }
}

// A newcomer is never turned away for want of room. The limit with the most buckets here gives one
// up, so that a flood on one route leaves the others alone, and it keeps those that have refused a
// request, so that a flood does not free their clients.
RateTable::Bucket& RateTable::make_room(Set& set) {
  if (set.size() < buckets_in_a_set) {
    return set.emplace_back();
  }
  using Worth = std::tuple<std::ptrdiff_t, bool, Instant>;
  std::array<Worth, buckets_in_a_set> worths;
  std::ranges::transform(set, worths.begin(), [&set](const Bucket& bucket) {
    return Worth(-std::ranges::count(set, bucket.limit, &Bucket::limit), bucket.has_refused,
                 bucket.full_at);
  });
  return set[static_cast<size_t>(std::ranges::min_element(worths) - worths.begin())];
}

}  // namespace rouse::proxy
