#include "app/cli/service_filter.h"

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace rouse::app {
namespace {

class ServiceNames : public testing::Test {
 protected:
  [[nodiscard]] std::string resolved(std::string_view name) const try {
    return full_name_of(name, services);
  } catch (const AdminClient::Refusal& refusal) {
    return refusal.what();
  }

  [[nodiscard]] std::string admitted_by(const ServiceFilter& filter) const {
    filter.check_names(services);
    std::string names;
    for (const ServiceView& service : services) {
      names += filter.admits(service) ? service.name + ' ' : "";
    }
    return names;
  }

  std::vector<ServiceView> services{
      {.name = "docs", .state = "asleep"},
      {.name = "pr/db:5432", .namespace_name = "pr", .environment = "pr", .state = "asleep"},
      {.name = "shop/api:80", .namespace_name = "shop", .state = "awake"},
      {.name = "shop/api:9090", .namespace_name = "shop", .state = "asleep"},
      {.name = "shop/web:80", .namespace_name = "shop", .state = "awake"}};
};

TEST_F(ServiceNames, MayLeaveOutOnlyAPortThatIsTheOnlyOne) {
  EXPECT_EQ(resolved("shop/web"), "shop/web:80");
  EXPECT_EQ(resolved("shop/api:9090"), "shop/api:9090");
  EXPECT_EQ(resolved("shop/api"),
            "shop/api has several ports; name one of shop/api:80, shop/api:9090");
  EXPECT_THAT(resolved("shop/web:81"), testing::EndsWith(R"(did you mean "shop/web:80"?)"));
  EXPECT_THAT(resolved("web"), testing::EndsWith(R"(did you mean "shop/web"?)"));
  EXPECT_THAT(resolved("shop/db"), testing::Not(testing::HasSubstr("did you mean")));
}

TEST_F(ServiceNames, AFilterAdmitsWhatMeetsAllOfIt) {
  EXPECT_EQ(admitted_by({.names = {"shop/api", "docs"}}), "docs shop/api:80 shop/api:9090 ");
  EXPECT_EQ(admitted_by({.names = {"pr"}}), "pr/db:5432 ");
  EXPECT_EQ(admitted_by({.namespace_name = "shop", .state = "asleep"}), "shop/api:9090 ");
  EXPECT_EQ(admitted_by({.names = {"docs"}, .state = "awake"}), "");
  EXPECT_THROW(std::ignore = admitted_by({.names = {"docs", ""}}), AdminClient::Refusal);
}

}  // namespace
}  // namespace rouse::app
