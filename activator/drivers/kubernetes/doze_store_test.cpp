#include "activator/drivers/kubernetes/doze_store.h"

#include <gmock/gmock.h>

#include "kube/testing.h"

namespace rouse::activator {
namespace {

class DozeStoreTest : public testing::Test, protected kube::ScriptedApi {
 protected:
  void find(const std::string& data) {
    next().reply(200, list("1", R"({"metadata":{"resourceVersion":"1"},"data":{)" + data + "}}"));
    next().begin_stream();
    wait_until([this] { return map.health().synced; });
  }

  static constexpr const char* version_1 =
      R"("web.doze-a":"{\"id\":\"a\",\"pods\":{\"u\":\"9\"},\"version\":1}")";

  kube::Client client{loop, http, {.server = server.url()}};
  kube::SharedMap map{client, "home", "state"};
  DozeStore store{map, "web", [] {}};
};

TEST_F(DozeStoreTest, ARecordCountsAsStoredOnlyOnceItHasLanded) {
  find("");
  const DozeRecord record{.id = "a", .replicas = {{"u", "9"}}};
  store.store(record);
  EXPECT_EQ(store.observe(), record);
  next().reply(403, "{}");
  const Exchange retry = next();
  EXPECT_TRUE(store.storing());
  EXPECT_THAT(retry.body, testing::HasSubstr(version_1));
  retry.reply(200,
              R"({"metadata":{"resourceVersion":"2"},"data":{)" + std::string(version_1) + "}}");
  wait_until([this] { return !store.storing(); });

  // If this lands after the next leader's resume, it must not bring the record back.
  store.store(DozeRecord{.id = "a", .complete = true, .replicas = record.replicas});
  EXPECT_EQ(next().body, R"({"data":{"web.dozed-a":"true"},"metadata":{"name":"state"}})");
}

TEST_F(DozeStoreTest, AFormerLeadersRecordHidesNoPause) {
  find(std::string(version_1) + R"(,"web.dozed-a":"true","web.dozed-z":"true",)" +
       R"("web.doze-b":"{\"id\":\"b\",\"pods\":{\"u\":\"10\",\"v\":\"\"},\"version\":2}",)" +
       R"("web.doze-c.last-size":"1")");
  EXPECT_EQ(store.observe(), (DozeRecord{.id = "b", .replicas = {{"u", "10"}, {"v", ""}}}));

  DozeStore(map, "web", [] {}).store(DozeRecord{.id = "unseen"});
  store.store(std::nullopt);
  EXPECT_EQ(store.observe(), DozeRecord{.id = "unseen"});
  EXPECT_THAT(next().body, testing::HasSubstr(R"("web.dozed-a":null,"web.dozed-z":null)"));
}

}  // namespace
}  // namespace rouse::activator
