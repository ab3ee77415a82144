#include "proxy/http1/parser.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace rouse::proxy::http1 {
namespace {

using namespace std::string_literals;

// Writes down all that a parser reports.
class Transcript final : Parser::BodySink {
 public:
  explicit Transcript(llhttp_type type) : type_(type), parser_(type, 200, *this) {}

  [[nodiscard]] size_t buffered_bytes() const { return parser_.buffered_bytes(); }

  void feed(std::string_view bytes) {
    while (!failed_) {
      const Parser::Event event = parser_.parse(bytes);
      if (event == Parser::Event::need_more) {
        return;
      }
      if (event == Parser::Event::head) {
        const Head head = parser_.take_head();
        text += type_ == HTTP_REQUEST
                    ? fmt::format("[{} {} {}", head.method, head.authority, head.target)
                    : fmt::format("[{} {}", head.status, head.reason);
        note(head.fields);
      } else if (event == Parser::Event::end) {
        note(parser_.take_trailers());
        text += type_ == HTTP_REQUEST || parser_.keep_alive() ? "]" : "] close";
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

  llhttp_type type_;
  Parser parser_;
  bool failed_ = false;
};

using Cases = std::vector<std::pair<std::string, std::string>>;

void expect_however_split(llhttp_type type, const Cases& cases) {
  std::mt19937 random(1);
  for (const auto& [bytes, expected] : cases) {
    for (const size_t longest_piece : {1U, 2U, 3U, 7U, 20U, 50U, 10000U}) {
      Transcript transcript(type);
      for (std::string_view rest = bytes; !rest.empty();) {
        const std::string piece(rest.substr(0, 1 + (random() % longest_piece)));
        rest.remove_prefix(piece.size());
        transcript.feed(piece);
      }
      EXPECT_EQ(transcript.text, expected)
          << testing::PrintToString(bytes) << " in pieces of up to " << longest_piece;
    }
  }
}

TEST(Http1Parser, ReadsTheSameHoweverTheBytesAreSplit) {
  const std::string long_text(200, 'a');
  const Cases cases{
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
  expect_however_split(HTTP_REQUEST, cases);
}

TEST(Http1Parser, TakesAnyTokenForAMethod) {
  Cases cases;
  for (const std::string method :
       {"LIST", "get", "GE", "GETS", "PRI", "PLAY", "SOURCE", "connect", "0!#$%&'*+-.^_`|~"}) {
    cases.emplace_back(method + " /\xc3\xa9 HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na",
                       "[" + method + " h /\xc3\xa9" + "a]");
  }
  cases.emplace_back("\r\n\nA  /  HTTP/1.0\r\n\r\n", "[A  /]");
  cases.emplace_back("CONNECT / HTTP/1.1\r\nHost: h\r\n\r\n", "!400");
  cases.emplace_back("options * HTTP/1.1\r\nHost: h\r\n\r\n", "!400");
  cases.emplace_back(std::string(201, 'A'), "!414");
  expect_however_split(HTTP_REQUEST, cases);
}

TEST(Http1Parser, RefusesGarbageWithoutWaitingForMore) {
  expect_however_split(HTTP_REQUEST, {{"\x16", "!400"},
                                      {" ", "!400"},
                                      {"SSH-2.0-a\r", "!400"},
                                      {"GET /\x01", "!400"},
                                      {"GET /\r", "!400"},
                                      {"PRI * HTTP/2", "!400"},
                                      {"GET / HTTP/1.1\n", "!400"}});
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  expect_however_split(HTTP_RESPONSE, {{"\x15", "!400"},
                                       {"HTTPS", "!400"},
                                       {"\rH", "!400"},
                                       {chunked + "{", "[200 OK!400"},
                                       {chunked + "1\r\nab", "[200 OKa!400"}});
}

TEST(Http1Parser, CleansASloppyResponseAndGivesUpItsConnection) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string body = "Content-Length: 1\r\n\r\na";
  const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string last = chunked + "1\r\na\r\n0\r\n";
  const std::string plain = "[200 OKa] close";
  expect_however_split(HTTP_RESPONSE,
                       {{"HTTP/1.1 200 OK\n" + body, plain},
                        {ok + "A: 1\nB:\n" + body, "[200 OK A=1; B=;a] close"},
                        {ok + "Content-Length: 1\r\n\na", plain},
                        {"\r\n" + ok + body, plain},
                        {"HTTP/1.1 200\r\n" + body, "[200 a] close"},
                        {"HTTP/1.1  200 OK\r\n" + body, plain},
                        {"HTTP/1.1 200\tOK\r\n" + body, plain},
                        {"HTTP/1.1 200 O\0K\r\n"s + body, "[200 a] close"},
                        {"HTTP/1.2 200 OK\r\n" + body, plain},
                        {"HTTP/2.0 200 OK\r\n" + body, plain},
                        {"HTTP/1.1 100 Go\n\n" + ok + body, "[100 Go] close" + plain},
                        {ok + "Content-Length: 01\r\n" + body, plain},
                        {ok + "Content-Length: 1 ,1\r\n\r\na", plain},
                        {ok + "A: \x01 1\x7f-\x1b\r\n" + body, "[200 OK A=1 -;a] close"},
                        {chunked + "1\na\r\n0\r\n\r\n", plain},
                        {chunked + "1 \t\r\na\r\n0\r\n\r\n", plain},
                        {chunked + "1\r\na\n0\r\n\r\n", plain},
                        {last + "\n", plain},
                        {last + "Content-Length: 1\r\n\r\n", plain},
                        {last + "A : 1\r\n\r\n", "[200 OKa A=1;] close"},
                        {last + "A:\r\n 1\r\n\t2\r\nB: 3\r\n\r\n", "[200 OKa A=1 2; B=3;] close"}});
}

TEST(Http1Parser, FindsAControlByteAtAnyPlaceInAValue) {
  for (int byte = 1; byte < 256; ++byte) {
    for (size_t place = 1; place < 19 && byte != '\r' && byte != '\n'; ++place) {
      std::string value(20, 'v');
      value[place] = static_cast<char>(byte);
      Transcript transcript(HTTP_RESPONSE);
      transcript.feed("HTTP/1.1 204 No\r\nA:" + value + "\r\n\r\n");
      const bool control = (byte < ' ' && byte != '\t') || byte == 0x7f;
      value[place] = control ? ' ' : value[place];
      ASSERT_EQ(transcript.text, "[204 No A=" + value + (control ? ";] close" : ";]")) << byte;
    }
  }
}

TEST(Http1Parser, KeepsTheConnectionOfAResponseThatIsOnlyUnusual) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  expect_however_split(
      HTTP_RESPONSE,
      {{"HTTP/1.1 200 \r\nA:\xff\t\r\nContent-Length:\t01\t\r\n\r\na", "[200  A=\xff;a]"},
       {ok + "transfer-encoding: ChunKed\t\r\n\r\n01 ; a = \"b\"\r\na\r\n00\r\nA: 1\r\n\r\n" + ok +
            "Content-Length: 0\r\n\r\n",
        "[200 OKa A=1;][200 OK]"},
       {"HTTP/1.0 204 No\r\nConnection: a, Keep-Alive\r\n\r\n", "[204 No]"},
       {"HTTP/1.0 204 No\r\n\r\n", "[204 No] close"},
       {"HTTP/1.1 204 No\r\nConnection: Close\r\n\r\n", "[204 No] close"}});
}

TEST(Http1Parser, RefusesAResponseThatHasTwoReadings) {
  Cases cases;
  for (const std::string& line : std::vector<std::string>{
           "A: 1\r2", "A: 1\r\r", "A: 1\0"s, "A: 1\n 2", "A : 1", ": 1",
           "Content-Length:", "Content-Length: 1,", "Content-Length: +1", "Content-Length: 1\v",
           "Content-Length: 1\nContent-Length: 2", "Content-Length: 1\nTransfer-Encoding: chunked",
           "Transfer-Encoding: chunked\nContent-Length: 0", "Transfer-Encoding: \vchunked",
           "Transfer-Encoding: chunked\nTransfer-Encoding: chunked"}) {
    cases.emplace_back("HTTP/1.1 200 OK\n" + line + "\n\n", "!400");
  }
  for (const std::string& lines :
       std::vector<std::string>{"", " 1", "1 1", "0x1", "1\r\r", "1;a\rb", "10000000000000000",
                                "0\n A: 1", "0\nA", "0\nA: 1\r2", "0\nA: 1\n \0"s}) {
    cases.emplace_back("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n" + lines + "\n\n",
                       "[200 OK!400");
  }
  cases.emplace_back("HTTP/1.1 200 OK\r\rContent-Length: 0\r\n\r\n", "!400");
  expect_however_split(HTTP_RESPONSE, cases);
}

TEST(Http1Parser, LimitsAllOfAResponseButItsData) {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string text(201, 'a');
  expect_however_split(HTTP_RESPONSE,
                       {{std::string(201, '\n'), "!431"},
                        {"HTTP/1.1 200 " + text, "!431"},
                        {chunked + "1;" + text, "[200 OK!431"},
                        {chunked + "0\r\nA: " + text, "[200 OK!431"},
                        {chunked + "c9\r\n" + text + "\r\n0\r\n\r\n", "[200 OK" + text + "]"}});
}

TEST(Http1Parser, CountsTheBytesOfAnUnfinishedHead) {
  const std::string text(50, 'a');
  for (const auto& [type, start, middle] : {std::tuple{HTTP_REQUEST, "GET /", " HTTP/1.0\r\nA: "},
                                            {HTTP_RESPONSE, "HTTP/1.1 204 ", "\r\nA: "}}) {
    Transcript transcript(type);
    EXPECT_EQ(transcript.buffered_bytes(), 0U);
    transcript.feed(start + text);
    EXPECT_GE(transcript.buffered_bytes(), text.size());
    transcript.feed(middle + text);
    EXPECT_GE(transcript.buffered_bytes(), 2 * text.size());
    transcript.feed("\r\n\r\n");
    EXPECT_EQ(transcript.buffered_bytes(), 0U);
  }
}

}  // namespace
}  // namespace rouse::proxy::http1
