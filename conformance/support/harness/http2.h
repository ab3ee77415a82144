#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "conformance/support/harness/connection.h"
#include "conformance/support/harness/frames.h"

namespace rouse::conformance {

// One end of an HTTP/2 connection, with blocking calls. It answers SETTINGS and PING, and throws if
// the peer breaks a rule of framing, flow control or fields. Its windows are as large as can be,
// unless the settings say otherwise.
class Http2 {
 public:
  enum class Role : uint8_t { client, server };

  // What has come and not been read.
  struct Stream {
    std::deque<Fields> heads;
    std::string body;
    Fields trailers;
    std::vector<std::string> never_indexed;  // Their names.
    bool ended = false;
    std::optional<uint32_t> reset;

    bool past_heads = false;
    // Each beyond the initial window.
    int64_t may_send = 0;
    int64_t may_receive = 0;
  };

  struct Goaway {
    StreamId last = 0;
    uint32_t error = 0;
  };

  explicit Http2(Connection connection, Role role = Role::client, Settings settings = {});

  // Each takes a new stream. `begin` sends only the head.
  StreamId open(const Fields& fields, bool last);
  StreamId begin(const Request& request) { return open(to_http2(request), false); }
  StreamId send(const Request& request);
  Response fetch(const Request& request = {}) { return read_response(send(request)); }

  // The next stream that the client opens. Throws if it closes instead.
  StreamId accept();
  [[nodiscard]] bool has_stream_to_accept();
  void begin(StreamId id, const Response& response) { send_fields(id, to_http2(response), false); }
  void send(StreamId id, const Response& response);

  void send_fields(StreamId id, const Fields& fields, bool last);
  // Waits for room in the windows. False if the stream or the connection ends first.
  bool send_data(StreamId id, std::string_view data, bool last = false);
  [[nodiscard]] size_t room(StreamId id);
  void grant(StreamId id, uint32_t size);
  void reset(StreamId id, uint32_t error = NGHTTP2_CANCEL);
  void go_away(StreamId last);

  // As Connection's. Pseudo-fields are among the headers, and :authority is Host too. A response
  // whose stream or connection ends before its head has the status 0.
  Request read_request_head(StreamId id);
  Request read_request(StreamId id);
  Response read_response_head(StreamId id);
  Response read_response(StreamId id);
  std::string read_piece(StreamId id);

  // Each is false if the connection ends first.
  bool read_until(const std::function<bool()>& holds);
  bool ping();
  // The error with which the peer ends the stream or the connection, if it does so before closing.
  std::optional<uint32_t> await_error(StreamId id);

  [[nodiscard]] const Stream& stream(StreamId id) { return streams_[id]; }
  [[nodiscard]] const Settings& peer_settings() const { return peer_settings_; }
  [[nodiscard]] const std::optional<Goaway>& goaway() const { return goaway_; }
  [[nodiscard]] Connection& connection() { return connection_; }

 private:
  template <typename Message>
  void send_rest(StreamId id, const Message& message);
  template <typename Message>
  Message read_rest(StreamId id, Message message);
  Fields read_head(StreamId id);

  bool read_frame();
  void on_frame(uint8_t type, uint8_t flags, StreamId id, const std::string& payload);
  void on_data(StreamId id, const std::string& data, bool last);
  void on_fields(StreamId id);
  void on_settings(std::string_view payload);

  Connection connection_;
  Role role_;
  Settings settings_;
  Settings peer_settings_{{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_INITIAL_WINDOW_SIZE}};
  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_;
  std::map<StreamId, Stream> streams_;  // 0 stands for the connection.
  std::deque<StreamId> unaccepted_;
  StreamId next_id_ = 1;
  std::string block_;
  bool block_is_last_ = false;
  int unanswered_pings_ = 0;
  std::optional<Goaway> goaway_;
};

}  // namespace rouse::conformance
