#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/upgrade/handover.h"
#include "app/upgrade/messages.h"

// The handover and the messages as JSON. Every later release must read what this one writes, so no
// key is ever renamed. Times are nanoseconds, on the monotonic clock that both processes read.
namespace rouse::app {

// A handover on its way. Its text names each descriptor by its place in the list.
struct Parcel {
  std::string text;
  std::vector<int> descriptors;
};

Parcel write_handover(Handover handover);
// Throws std::runtime_error.
Handover read_handover(const Parcel& parcel);

std::string write_message(message::Any message);
message::Any read_message(std::string_view text);

}  // namespace rouse::app
