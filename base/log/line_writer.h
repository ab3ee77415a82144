#pragma once

#include <memory>
#include <string_view>

#include "base/descriptor.h"
#include "base/non_copyable.h"

namespace rouse {

// Writes lines from a thread of its own, so that no loop waits for a disk or a pipe. While 4 MiB
// are waiting, further lines are dropped.
class LineWriter : NonCopyable {
 public:
  explicit LineWriter(Descriptor file);
  // Waits up to a second for what is left: a reader that has stopped must not prevent an exit.
  ~LineWriter();

  // From any thread. Adds the newline. False if the line was dropped.
  bool write(std::string_view line);
  // Later lines go to `file`, and the last one is closed once it has all of its own.
  void redirect(Descriptor file);

  // Why the file did not take the latest lines, as for a full disk. 0 if it did.
  [[nodiscard]] int error() const;
  // How many lines such errors have cost since the last call.
  size_t take_count_of_lost();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace rouse
