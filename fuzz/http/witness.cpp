#include "fuzz/http/witness.h"

#include <utility>

#include "base/time/time.h"
#include "fuzz/target.h"
#include "proxy/testing/message.h"

namespace rouse::fuzz {
namespace {

using proxy::Fields;
using proxy::Head;
using proxy::test::is_field;

void check_fields(const Fields& fields) {
  for (const proxy::Field field : fields.all()) {
    require(is_field(field.name, field.value), "a field can be written in any version", field.name);
  }
}

Head numbered(const Head& head, size_t number) {
  Head copy{.version = head.version,
            .status = head.status,
            .method = head.method,
            .authority = head.authority,
            .target = head.target,
            .reason = head.reason,
            .length = head.length,
            .has_body = head.has_body,
            .upgrade = head.upgrade};
  copy.fields.add(number_field, std::to_string(number));
  for (const proxy::Field field : head.fields.all()) {
    if (!equal_ignoring_case(field.name, number_field)) {
      copy.fields.add(field.name, field.value);
    }
  }
  check_fields(copy.fields);
  return copy;
}

void note_head(Passage& passage, Head head) {
  require(!passage.head, "a message has one head");
  head.fields = {};
  passage.head = std::move(head);
}

void note_data(Passage& passage, std::string_view data) {
  require(passage.head && !passage.ended, "data comes between the head and the end");
  passage.body += data;
}

void note_end(Passage& passage, const Fields& trailers) {
  require(passage.head && !passage.ended, "a message has one end, after its head");
  check_fields(trailers);
  passage.ended = true;
}

// The client's stream, as the Exchange sees it.
class TappedStream final : public proxy::Stream {
 public:
  TappedStream(proxy::StreamPtr stream, Testimony& seen, size_t number)
      : stream_(std::move(stream)), seen_(seen), number_(number) {}

  void send_head(const Head& head) override {
    require(!seen_.response.head, "no head follows a final one");
    if (!head.interim()) {
      note_head(seen_.response, numbered(head, number_));
      seen_.echo = head.fields.find(echo_field).value_or("");
    }
    stream_->send_head(numbered(head, number_));
  }
  void send_data(std::string_view data) override {
    note_data(seen_.response, data);
    stream_->send_data(data);
  }
  void send_end(const Fields& trailers) override {
    note_end(seen_.response, trailers);
    stream_->send_end(trailers);
  }
  [[nodiscard]] bool full() const override { return stream_->full(); }
  [[nodiscard]] size_t read_limit() const override { return stream_->read_limit(); }
  size_t claim_window() override { return stream_->claim_window(); }
  [[nodiscard]] size_t unsent() const override { return stream_->unsent(); }
  [[nodiscard]] bool flushed() const override { return stream_->flushed(); }
  void set_send_timeout(Duration timeout) override { stream_->set_send_timeout(timeout); }
  void discard_output() override { stream_->discard_output(); }
  [[nodiscard]] bool has_siblings() const override { return stream_->has_siblings(); }
  [[nodiscard]] uint64_t bytes_moved() const override { return stream_->bytes_moved(); }
  void pause() override { stream_->pause(); }
  void resume() override { stream_->resume(); }
  Socket* splice_sink() override {
    seen_.response.spliced = seen_.response.spliced || seen_.response.head->length >= 32U << 10;
    return stream_->splice_sink();
  }
  void close() override {
    seen_.closed = true;
    stream_.reset();
  }

 private:
  proxy::StreamPtr stream_;
  Testimony& seen_;
  size_t number_;
};

}  // namespace

// The Exchange, as the client's codec sees it.
class Witness::Tap final : public proxy::RequestHandler {
 public:
  Tap(Witness& witness, proxy::StreamPtr stream, proxy::ClientInfo& client_info)
      : number_(witness.testimonies_.size()),
        seen_(witness.testimonies_.emplace_back(Testimony{.client = client_info.text})),
        stream_(std::move(stream), seen_, number_),
        exchange_(witness.context_.accept(proxy::StreamPtr(&stream_), client_info)) {}

  void on_head(Head&& head) override {
    const Head request = std::move(head);
    note_head(seen_.request, numbered(request, number_));
    exchange().on_head(numbered(request, number_));
  }
  void on_data(std::string_view data) override {
    note_data(seen_.request, data);
    exchange().on_data(data);
  }
  void on_end(Fields&& trailers) override {
    note_end(seen_.request, trailers);
    exchange().on_end(std::move(trailers));
  }
  Socket* splice_sink() override { return exchange().splice_sink(); }
  void on_data_spliced(size_t bytes) override {
    seen_.request.spliced = true;
    exchange().on_data_spliced(bytes);
  }
  void on_writable() override { exchange().on_writable(); }
  void on_hangup() override { exchange().on_hangup(); }
  void on_reset(proxy::ResetReason reason, std::string_view cause) override {
    exchange().on_reset(reason, cause);
    require(seen_.closed, "a lost stream is let go of");
  }
  void on_invalid(unsigned status, std::string_view cause) override {
    exchange().on_invalid(status, cause);
    require(seen_.closed, "an invalid request is let go of");
  }

 private:
  proxy::RequestHandler& exchange() {
    require(!seen_.closed, "no callback comes once a stream has been let go of");
    return exchange_;
  }

  size_t number_;
  Testimony& seen_;
  TappedStream stream_;
  proxy::RequestHandler& exchange_;
};

Witness::Witness(proxy::Acceptor& context) : context_(context) {}

Witness::~Witness() = default;

proxy::RequestHandler& Witness::accept(proxy::StreamPtr stream, proxy::ClientInfo& client_info) {
  return *taps_.emplace_back(std::make_unique<Tap>(*this, std::move(stream), client_info));
}

}  // namespace rouse::fuzz
