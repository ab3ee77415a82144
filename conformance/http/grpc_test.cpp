// gRPC's own client and server, from a sleeping service.

#include "conformance/support/harness/certificates.h"
#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

Request grpc_request(const std::string& timeout) {
  return {.method = "POST",
          .target = "/T/Unary",
          .headers = {{"content-type", "application/grpc"},
                      {"te", "trailers"},
                      {"grpc-timeout", timeout}},
          .body = big_endian(0, 5)};
}

TEST(Grpc, EveryKindOfCallWakesAndWorks) {
  REQUIRE_PYTHON_MODULE("grpc");
  const Certificates certificates;
  for (const bool secure : {false, true}) {
    const Rouse rouse(one_service(process_driver(peer("grpc_server")), "protocol: http2",
                                  one_listener(secure ? certificates.listener() : "")));
    Arguments arguments{rouse.address().text(),
                        "chat",
                        "unary",
                        "split",
                        "join",
                        "large",
                        "metadata",
                        "fail-at-once",
                        "fail-later",
                        "/T/Absent",
                        "client-cancels",
                        "server-cancels",
                        "unary"};
    if (secure) {
      arguments.push_back("--ca=" + certificates.cert("ca"));
    }
    const Outcome client = run(peer("grpc_client", arguments));
    EXPECT_EQ(client.output, R"(chat: A B OK
unary: hello
split: a b c OK
join: a b c
large: intact
metadata: ['a', 'b', b'\x00\xff\n'] ['a', 'b', b'\x00\xff\n']
fail-at-once: NOT_FOUND no café
fail-later: a b NOT_FOUND no café
/T/Absent: UNIMPLEMENTED
client-cancels: waiting CANCELLED
server-cancels: a CANCELLED
unary: hello
)") << client.errors;
    EXPECT_TRUE(rouse.logs("the client cancelled"));
    EXPECT_TRUE(rouse.carries(0));
  }
}

TEST(Grpc, RefusalsArriveAsStatuses) {
  REQUIRE_PYTHON_MODULE("grpc");
  const ScriptedBackend refusing(ScriptedBackend::Start::refusing);
  const ScriptedBackend silent;
  const RunningBackend crashing;
  const std::string never_ready = process_driver({"sleep", "600"});
  std::string yaml = "services:\n";
  for (const auto& [name, settings] : std::map<std::string, std::string>{
           {"full", never_ready + ", hold: {requests: 1}"},
           {"failing", process_driver({"false"})},
           {"absent", refusing.driver() + ", timeouts: {connect: 50ms}"},
           {"broken", crashing.driver()},
           {"late", never_ready + ", hold: {timeout: 50ms}"},
           {"silent", silent.driver() + ", timeouts: {first_byte: 50ms}"}}) {
    yaml += fmt::format("  {0}: {{{1}, routes: [{{path: /{0}}}]}}\n", name, settings);
  }
  const Rouse rouse(yaml);
  const Connection occupant = rouse.send({.target = "/full"});
  ASSERT_TRUE(rouse.holds(1, "full"));

  const Outcome client =
      run(peer("grpc_client", {rouse.address().text(), "/unrouted/M", "/full/M", "/failing/M",
                               "/absent/M", "/broken/crash", "/late/M", "/silent/M"}));
  EXPECT_EQ(client.output, R"(/unrouted/M: UNIMPLEMENTED
/full/M: UNAVAILABLE
/failing/M: UNAVAILABLE
/absent/M: UNAVAILABLE
/broken/crash: UNAVAILABLE
/late/M: DEADLINE_EXCEEDED
/silent/M: DEADLINE_EXCEEDED
)") << client.errors;
}

TEST(Grpc, ADeadlineThatPassesWhileHeldFreesThePlace) {
  REQUIRE_PYTHON_MODULE("grpc");
  const Gated stage("hold: {requests: 1}");
  const Outcome client =
      run(peer("grpc_client", {"--deadline=0.3", stage.rouse.address().text(), "/T/Unary"}));
  EXPECT_EQ(client.output, "/T/Unary: DEADLINE_EXCEEDED\n") << client.errors;
  EXPECT_TRUE(stage.rouse.becomes("waking"));
  EXPECT_TRUE(stage.rouse.holds(0));
}

TEST(Grpc, ADeadlineHoldsForAClientThatDoesNotCancel) {
  const Gated stage("hold: {requests: 1}");
  Http2 client(stage.rouse.connect());
  for (const char* timeout : {"50m", "50000u", "1n"}) {
    const Response response = client.fetch(grpc_request(timeout));
    EXPECT_EQ(verdict(response), "200 hold_timeout") << timeout;
    EXPECT_EQ(response.headers.get("grpc-status"), "4");
    EXPECT_EQ(response.headers.get("content-type"), "application/grpc");
    EXPECT_TRUE(response.complete && response.body.empty());
  }
  const StreamId patient = client.send(grpc_request("99999999H"));
  ASSERT_TRUE(stage.rouse.holds(1));
  stage.open_gate();
  EXPECT_EQ(verdict(client.read_response(patient)), "200");
  EXPECT_EQ(stage.journal.count("request"), 1U);
}

}  // namespace
}  // namespace rouse::conformance
