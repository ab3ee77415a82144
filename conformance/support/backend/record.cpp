#include "conformance/support/backend/record.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

namespace rouse::conformance {

Recorder::Recorder(const std::string& path) : path_(path) {
  if (path.empty()) {
    return;
  }
  file_ = Descriptor(path == "-" ? ::dup(STDOUT_FILENO)
                                 : ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644));
  if (!file_) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  }
}

void Recorder::record(std::string_view event, Instant time) const {
  if (!file_) {
    return;
  }
  const std::string line = std::to_string(time.time_since_epoch() / 1ns) + " " +
                           std::to_string(::getpid()) + " " + std::string(event) + "\n";
  if (::write(file_.get(), line.data(), line.size()) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the journal");
  }
}

}  // namespace rouse::conformance
