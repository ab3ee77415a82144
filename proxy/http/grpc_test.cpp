#include "proxy/http/grpc.h"

#include <gtest/gtest.h>

namespace rouse::proxy {
namespace {

std::optional<Duration> timeout_from(std::string_view text) {
  Head request;
  request.fields.add("grpc-timeout", text);
  return grpc_timeout(request);
}

TEST(GrpcTimeout, ReadsEveryUnitAndIgnoresTheRest) {
  EXPECT_EQ(timeout_from("2H"), 2h);
  EXPECT_EQ(timeout_from("3M"), 3min);
  EXPECT_EQ(timeout_from("4S"), 4s);
  EXPECT_EQ(timeout_from("5m"), 5ms);
  EXPECT_EQ(timeout_from("6u"), 6us);
  EXPECT_EQ(timeout_from("7n"), 7ns);
  for (const char* text : {"", "S", "1", "-1S", "1.5S", "1s", "99999999H"}) {
    EXPECT_EQ(timeout_from(text), std::nullopt) << text;
  }
}

TEST(GrpcTimeout, IsWrittenInAtMostEightDigitsAndNeverLonger) {
  Head request;
  for (Duration timeout = 1ns; timeout < 1000h; timeout = 3 * timeout + 1ns) {
    set_grpc_timeout(request, timeout);
    EXPECT_EQ(request.fields.count(), 1U);
    EXPECT_LE(request.fields.find(FieldKind::grpc_timeout)->size(), 9U);
    EXPECT_LE(*grpc_timeout(request), timeout);
    EXPECT_GE(*grpc_timeout(request), timeout - timeout / 10000);
  }
}

}  // namespace
}  // namespace rouse::proxy
