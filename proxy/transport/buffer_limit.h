#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "base/memory/block_pool.h"
#include "base/net/address.h"
#include "base/non_copyable.h"

namespace rouse::proxy {

// `limits.buffer_bytes`. All bytes of requests and responses are in blocks of the block pool, so
// that is where they are counted.
class BufferLimit : NonCopyable {
 public:
  // One worker's part of the sum. It reports only large changes, so that a small request writes
  // nothing that another thread reads.
  class Account : NonCopyable {
   public:
    explicit Account(BufferLimit& limit) : limit_(limit) { ++limit_.accounts_; }
    ~Account() { limit_.used_ -= reported_; }

    // Each is for the worker's thread. This tells whether the worker has grown past the limit.
    bool update() {
      const std::ptrdiff_t change = block_bytes_in_use() - reported_;
      return (change >= step || change <= -step) && report() && change > 0;
    }
    // How much this worker should free. Nothing, if it has less than an even share.
    size_t excess();

   private:
    static constexpr std::ptrdiff_t step = 256 << 10;

    bool report();

    BufferLimit& limit_;
    std::ptrdiff_t reported_ = 0;
  };

  void set(size_t bytes) { bytes_ = static_cast<std::ptrdiff_t>(bytes); }
  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(bytes_.load()); }
  [[nodiscard]] size_t used() const {
    return static_cast<size_t>(std::max<std::ptrdiff_t>(used_, 0));
  }

 private:
  std::atomic<std::ptrdiff_t> bytes_ = std::numeric_limits<std::ptrdiff_t>::max();
  std::atomic<std::ptrdiff_t> used_ = 0;
  std::atomic<std::ptrdiff_t> accounts_ = 0;
};

// The memory that one client's connection holds.
struct Holding {
  Ip client;
  size_t bytes = 0;
};

// The places of those to shed, so that `excess` is freed. Each is the heaviest that is left of the
// address that holds the most, so that a client gains nothing by spreading over connections.
std::vector<size_t> choose_heaviest(std::span<const Holding> holdings, size_t excess);

}  // namespace rouse::proxy
