#include "app/upgrade/inheritance.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "app/upgrade/packets.h"
#include "app/upgrade/successor.h"
#include "app/upgrade/variable.h"
#include "base/process/limits.h"

namespace rouse::app {

std::optional<Inheritance> Inheritance::find() {
  if (take_variable(successor_variable).empty()) {
    return std::nullopt;
  }
  const Descriptor errors(successor_errors_fd);
  ::dup2(errors.get(), STDERR_FILENO);
  ::fcntl(successor_link_fd, F_SETFD, FD_CLOEXEC);
  return Inheritance(successor_link_fd);
}

// The old process keeps the time, and kills this one if it takes too long.
const Handover& Inheritance::receive() {
  raise_descriptor_limit();
  send_message(link_, message::Prepared{}, end_of_time);
  handover_ = read_handover(await_parcel(link_, end_of_time));
  return handover_;
}

int Inheritance::confirm() {
  send_message(link_, message::Ready{.pid = ::getpid(), .release = ROUSE_VERSION}, end_of_time);
  if (!std::holds_alternative<message::Go>(await_message(link_, end_of_time))) {
    throw std::runtime_error("the upgrade has been called off");
  }
  return std::exchange(link_, -1);
}

void Inheritance::give_up(const std::string& cause) const {
  if (link_ < 0) {
    return;
  }
  try {
    send_message(link_, message::Failed{cause}, end_of_time);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
  std::_Exit(EXIT_FAILURE);
}

}  // namespace rouse::app
