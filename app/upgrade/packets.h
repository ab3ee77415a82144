#pragma once

#include <optional>
#include <string>

#include "app/upgrade/format.h"
#include "base/time/time.h"

// The packet socket of an upgrade, before there is a GenerationLink on it.
namespace rouse::app {

// Unset if none is waiting, and empty if the other side has gone.
std::optional<std::string> take_packet(int socket);

// Each of these blocks, and throws std::runtime_error at the deadline or if the other side has
// gone.
void send_message(int socket, message::Any message, Instant deadline);
message::Any await_message(int socket, Instant deadline);
void send_parcel(int socket, const Parcel& parcel, Instant deadline);
Parcel await_parcel(int socket, Instant deadline);

}  // namespace rouse::app
