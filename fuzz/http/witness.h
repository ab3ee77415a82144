#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.h"
#include "proxy/http/stream.h"

namespace rouse::fuzz {

// The field that a Witness numbers each request and its response by.
inline constexpr const char* number_field = "fuzz-number";
// The field in which a proper response repeats the number of its request.
inline constexpr const char* echo_field = "fuzz-echo";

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

// Stands between the codecs of clients and the WorkerContext. It holds both to the rules of
// proxy/http/stream.h, notes what passes, and adds to each head the number of its Testimony.
class Witness final : public proxy::Acceptor, NonCopyable {
 public:
  explicit Witness(proxy::Acceptor& context);
  ~Witness();

  proxy::RequestHandler& accept(proxy::StreamPtr stream, proxy::ClientInfo& client_info) override;

  [[nodiscard]] const std::deque<Testimony>& testimonies() const { return testimonies_; }

 private:
  class Tap;  // NOLINT(*-virtual-class-destructor): it is final

  proxy::Acceptor& context_;
  std::deque<Testimony> testimonies_;
  std::vector<std::unique_ptr<Tap>> taps_;
};

}  // namespace rouse::fuzz
