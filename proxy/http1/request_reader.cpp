#include "proxy/http1/request_reader.h"

namespace rouse::proxy::http1 {

const llhttp_settings_t& RequestReader::callbacks() {
  static constexpr auto self = [](llhttp_t* parser) -> RequestReader& {
    return *static_cast<RequestReader*>(parser->data);
  };
  static constexpr llhttp_settings_t settings{
      .on_header_field =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).state_.head.fields.append_piece({at, size});
            self(parser).name_size_ += size;
            return 0;
          },
      .on_header_value =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).state_.head.fields.append_piece({at, size});
            return 0;
          },
      .on_headers_complete = [](llhttp_t*) -> int { return HPE_PAUSED; },
      .on_body =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).state_.overhead = 0;
            self(parser).counted_to_ = at + size;
            if (size > 0) {
              self(parser).state_.sink.on_body({at, size});
            }
            return 0;
          },
      .on_message_complete = [](llhttp_t* parser) -> int {
        self(parser).stage_ = Stage::ended;
        return HPE_PAUSED;
      },
      .on_header_value_complete =
          [](llhttp_t* parser) {
            self(parser).state_.head.fields.commit_pieces(
                std::exchange(self(parser).name_size_, 0));
            return 0;
          },
  };
  return settings;
}

// Of a request line, only the version bears on how llhttp reads the rest. Its state is a plain
// struct, so the one that a stand-in line leaves behind can be copied for every request.
const llhttp_t& RequestReader::past_request_line(Version version) {
  static constexpr auto past = [](std::string_view line) {
    llhttp_t parser{};
    llhttp_init(&parser, HTTP_REQUEST, &callbacks());
    llhttp_execute(&parser, line.data(), line.size());
    return parser;
  };
  static const llhttp_t http10 = past("GET / HTTP/1.0\r\n");
  static const llhttp_t http11 = past("GET / HTTP/1.1\r\n");
  return version == Version::http10 ? http10 : http11;
}

ParseEvent RequestReader::read(std::string_view& input) {
  return line_.complete() ? read_fields_and_body(input) : read_line(input);
}

ParseEvent RequestReader::read_line(std::string_view& input) {
  std::string_view allowed = input.substr(0, state_.limit - state_.overhead);
  const size_t offered = allowed.size();
  if (const std::string_view fault = line_.read(allowed, state_.head); !fault.empty()) {
    return state_.reject(fault);
  }
  state_.overhead += offered - allowed.size();
  input.remove_prefix(offered - allowed.size());
  if (!line_.complete()) {
    return input.empty() ? ParseEvent::need_more
                         : state_.reject("the method or the target is too long", 414);
  }
  llhttp_ = past_request_line(state_.head.version);
  llhttp_.data = this;
  return read_fields_and_body(input);
}

ParseEvent RequestReader::read_fields_and_body(std::string_view& input) {
  counted_to_ = input.data();
  const llhttp_errno result = llhttp_execute(&llhttp_, input.data(), input.size());
  if (result != HPE_OK && result != HPE_PAUSED) {
    return state_.reject(llhttp_get_error_reason(&llhttp_));
  }
  const char* stop = result == HPE_OK ? input.end() : llhttp_get_error_pos(&llhttp_);
  state_.overhead += static_cast<size_t>(stop - counted_to_);
  input.remove_prefix(static_cast<size_t>(stop - input.data()));
  if (state_.over_limit()) {
    return state_.reject_oversized();
  }
  if (result == HPE_OK) {
    return ParseEvent::need_more;
  }
  llhttp_resume(&llhttp_);
  if (stage_ == Stage::ended) {
    return ParseEvent::end;
  }
  stage_ = Stage::body;
  if ((llhttp_.flags & F_CONTENT_LENGTH) != 0) {
    state_.head.length = llhttp_.content_length;
  }
  // Whether the protocol changes is for the connection to say, once it has seen the answer.
  llhttp_.upgrade = 0;
  return ParseEvent::head;
}

void RequestReader::next_message() {
  line_ = {};
  stage_ = Stage::head;
}

uint64_t RequestReader::plain_body_left() const {
  const bool plain = stage_ == Stage::body && (llhttp_.flags & F_CONTENT_LENGTH) != 0;
  return plain ? llhttp_.content_length : 0;
}

uint64_t RequestReader::skip_body(size_t bytes) {
  llhttp_.content_length -= bytes;  // llhttp counts a body down in this field.
  return llhttp_.content_length;
}

}  // namespace rouse::proxy::http1
