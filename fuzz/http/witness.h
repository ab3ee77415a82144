#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/pinned.h"
#include "proxy/stream.h"

namespace rouse::fuzz {

// One direction of a stream, as it passed between a client's codec and its Exchange.
struct Passage {
  std::optional<proxy::Head> head;  // Without its fields.
  std::string body;
  bool spliced = false;  // Some of the body may then have gone past unseen.
  bool ended = false;
};

struct Testimony {
  std::string client;  // Its address.
  Passage request;
  Passage response;
  std::string echo;  // The response's echo_field.
  bool closed = false;
};

// Stands between the codecs of clients and the Forwarder. It holds both to the rules of
// proxy/stream.h, notes what passes, and adds to each head the number of its Testimony.
class Witness final : public proxy::Acceptor, Pinned {
 public:
  explicit Witness(proxy::Acceptor& forwarder);
  virtual ~Witness();

  proxy::RequestHandler& accept(proxy::StreamPtr stream, const proxy::Peer& peer) override;

  [[nodiscard]] const std::deque<Testimony>& testimonies() const { return testimonies_; }

 private:
  class Tap;

  proxy::Acceptor& forwarder_;
  std::deque<Testimony> testimonies_;
  std::vector<std::unique_ptr<Tap>> taps_;
};

}  // namespace rouse::fuzz
