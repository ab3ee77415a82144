#include "proxy/http/fields.h"

#include <gtest/gtest.h>

namespace rouse::proxy {
namespace {

TEST(Fields, KnowNamesInAnyCaseAndNoLookalikes) {
  using enum FieldKind;
  for (const auto& [name, kind] :
       std::vector<std::pair<std::string, FieldKind>>{{"TE", te},
                                                      {"Authorization", authorization},
                                                      {"CONTENT-LENGTH", content_length},
                                                      {"Proxy-Connection", hop_by_hop},
                                                      {"X-Forwarded-Proto", forwarded_proto},
                                                      {"x-forwarded-host", forwarded_host},
                                                      {"X-Forwarded-Port", forwarding},
                                                      {"X_Forwarded_For", forwarding},
                                                      {"X.Forwarded~For", forwarding},
                                                      {"Sec-WebSocket-Accept", websocket_accept},
                                                      {"Hose", other},
                                                      {"Content\rLength", other},
                                                      {"Content-Lengtx", other},
                                                      {"Sec-WebSoxket-Accept", other},
                                                      {"(ost", other},
                                                      {"host" + std::string(32, 't'), other},
                                                      {"", other}}) {
    EXPECT_EQ(kind_of(name), kind) << name;
  }
}

}  // namespace
}  // namespace rouse::proxy
