#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/net/address.h"
#include "base/non_copyable.h"
#include "base/time/time.h"
#include "config/model/access.h"

namespace rouse::proxy {

// The token buckets of every rate and client, for all workers, in bounded memory.
//
// A bucket is only the time at which it will be full again (the generic cell rate algorithm), so
// nothing has to refill it, and a full one can be forgotten. A keyed hash puts each client into one
// small set of buckets, where it takes another's place if there is no room.
class RateTable : NonCopyable {
 public:
  // Rates that all hold at once. Limits with equal scopes and rates have the same buckets.
  class Limit {
   public:
    Limit(std::string_view scope, std::span<const config::Rate> rates);

   private:
    friend class RateTable;

    struct Pace {
      Duration interval;   // Between tokens.
      Duration tolerance;  // How far from full a bucket is with one token left.
    };

    uint64_t id_ = 0;
    std::vector<Pace> paces_;
  };

  static constexpr size_t buckets_in_a_set = 16;

  explicit RateTable(size_t buckets = size_t{1} << 18) : sets_(buckets / buckets_in_a_set) {}

  // Takes a token of each rate and gives zero, or takes none and tells how long the client must
  // wait.
  Duration take(const Limit& limit, const Ip& client, Instant now);
  // Returns the tokens of one take().
  void give_back(const Limit& limit, const Ip& client);

 private:
  struct Bucket {
    uint64_t owner;  // The limit, the client and the rate, hashed.
    Instant full_at;
    uint32_t limit;  // Part of its id.
    bool has_refused;
  };
  using Set = std::vector<Bucket>;

  struct alignas(64) Stripe {
    std::mutex mutex;
    Instant latest;  // Workers read the clock at different moments, but time must not run back.
  };

  static Bucket& make_room(Set& set);

  std::vector<Set> sets_;
  std::array<Stripe, 64> stripes_;
};

}  // namespace rouse::proxy
