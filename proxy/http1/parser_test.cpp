#include "proxy/http1/parser.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace rouse::proxy::http1 {
namespace {

// Writes down all that a parser reports.
class Transcript final : Parser::BodySink {
 public:
  virtual ~Transcript() = default;

  void feed(std::string_view bytes) {
    while (!failed_) {
      const Parser::Event event = parser_.parse(bytes);
      if (event == Parser::Event::need_more) {
        return;
      }
      if (event == Parser::Event::head) {
        const Head head = parser_.take_head();
        text += "[" + head.method + " " + head.authority + " " + head.target;
        note(head.fields);
      } else if (event == Parser::Event::end) {
        note(parser_.take_trailers());
        text += "]";
      } else {
        text += fmt::format("!{}", parser_.fault().status);
        failed_ = true;
      }
    }
  }

  std::string text;

 private:
  void on_body(std::string_view data) override { text += data; }
  void note(const Fields& fields) {
    for (const Field field : fields.all()) {
      text += fmt::format(" {}={};", field.name, field.value);
    }
  }

  Parser parser_{HTTP_REQUEST, 200, *this};
  bool failed_ = false;
};

TEST(Http1Parser, ReadsTheSameHoweverTheBytesAreSplit) {
  const std::string long_text(200, 'a');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GET /a?b HTTP/1.1\r\nHost: h\r\nX-A:  1 \r\nX-Empty:\r\nConnection: x-b\r\nX-B: 2\r\n\r\n"
       "POST http://H:80 HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\nabc",
       "[GET h /a?b X-A=1; X-Empty=;][POST h /abc]"},
      {"PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
       "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\nX-Forwarded-For: 10.0.0.1\r\n\r\n",
       "[PUT h /abc Sum=3;]"},
      {"PUT / HTTP/1.1\r\nHost: h\r\nConnection: x-hop\r\nTransfer-Encoding: chunked\r\n\r\n"
       "0\r\nX-Hop: 1\r\nSum: 0\r\n\r\n",
       "[PUT h / Sum=0;]"},
      {"GET / RTSP/1.0\r\nHost: h\r\n\r\n", "!400"},
      {"GET / HTTP/1.1\r\nHost: h\r\nHost: h\r\n\r\n", "!400"},
      {"GET /" + long_text + " HTTP/1.1\r\nHost: h\r\n\r\n", "!414"},
      {"GET / HTTP/1.1\r\nHost: h\r\nA: " + long_text + "\r\n\r\n", "!431"},
  };
  std::mt19937 random(1);
  for (const auto& [bytes, expected] : cases) {
    for (const size_t longest_piece : {1U, 2U, 3U, 7U, 20U, 50U, 10000U}) {
      Transcript transcript;
      for (std::string_view rest = bytes; !rest.empty();) {
        const std::string piece(rest.substr(0, 1 + (random() % longest_piece)));
        rest.remove_prefix(piece.size());
        transcript.feed(piece);
      }
      EXPECT_EQ(transcript.text, expected) << "in pieces of up to " << longest_piece;
    }
  }
}

}  // namespace
}  // namespace rouse::proxy::http1
