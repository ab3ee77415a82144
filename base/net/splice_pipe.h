#pragma once

#include <sys/types.h>

#include <memory>
#include <string_view>

#include "base/descriptor.h"
#include "base/non_copyable.h"

namespace rouse {

// A pipe through which the kernel moves bytes from one socket to another without a copy.
class SplicePipe : NonCopyable {
  struct GiveBack {
    void operator()(SplicePipe* pipe) const;
  };

 public:
  using Loan = std::unique_ptr<SplicePipe, GiveBack>;

  // Each thread has only a few, as they take descriptors and kernel memory. Null if none is free.
  static Loan borrow();

  ~SplicePipe();

  // As splice(2) returns.
  ssize_t fill_from(int socket, size_t limit);
  ssize_t empty_into(int socket);
  // Returns how many it had room for.
  size_t copy_in(std::string_view bytes);

  [[nodiscard]] size_t size() const { return size_; }

 private:
  Descriptor read_end_;
  Descriptor write_end_;
  size_t size_ = 0;
  bool large_ = false;
};

}  // namespace rouse
