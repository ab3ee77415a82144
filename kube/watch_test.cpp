#include "kube/watch.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <list>
#include <map>
#include <random>

#include "base/testing/bombs.h"
#include "kube/ingress_objects.h"
#include "kube/objects.h"
#include "kube/store.h"
#include "kube/testing.h"

namespace rouse::kube {
namespace {

using testing::HasSubstr;

class WatchTest : public testing::Test, protected ScriptedApi {
 protected:
  void start(Watch::Timing timing = {}, Resource resource = {.version = "v1", .plural = "pods"}) {
    store.emplace(client, std::move(resource), "shop", timing);
    web.emplace(*store, Labels{{"app", "web"}}, [this] { ++changes; });
  }

  static std::string pod(std::string_view name, int version, std::string_view app = "web") {
    return fmt::format(
        R"({{"metadata":{{"name":"{}","resourceVersion":"{}","labels":{{"app":"{}"}}}}}})", name,
        version, app);
  }

  // Answers a list, and returns the open watch that follows it.
  Exchange sync(std::string_view items = {}) {
    const Exchange listing = next();
    EXPECT_THAT(listing.target, testing::EndsWith("?limit=100"));
    listing.reply(200, list("10", items));
    Exchange watch = next();
    watch.begin_stream();
    wait_until([this] { return store->health() == Watch::Health{.synced = true, .listed = true}; });
    return watch;
  }

  // Opens a watch, and sends it `events` until they have had an effect.
  void pour(std::string_view events) {
    const Exchange watch = sync();
    watch.write(fmt::format("{:x}\r\n", events.size()));
    wait_until([&] {
      watch.write_some(events);
      return store->health().error || !names().empty();
    });
  }

  [[nodiscard]] std::string names() const {
    std::string joined;
    for (const Pod* object : web->objects()) {
      joined += object->name;
    }
    return joined;
  }

  Client client{loop, http, {.server = server.url()}};
  std::optional<Store<Pod>> store;
  std::optional<Store<Pod>::Selection> web;
  int changes = 0;
};

TEST_F(WatchTest, ShowsAListOnlyWhenItsLastPageHasCome) {
  start();
  next().reply(200, list("7", pod("a", 1), "more="));
  const Exchange second = next();
  EXPECT_EQ(second.target, "/api/v1/namespaces/shop/pods?limit=100&continue=more%3D");
  EXPECT_EQ(names(), "");
  second.reply(200, list("7", pod("b", 2)));
  EXPECT_THAT(next().target, HasSubstr("?watch=true&resourceVersion=7&allowWatchBookmarks=true"));
  EXPECT_EQ(names(), "ab");
}

TEST_F(WatchTest, AsksForFewerObjectsWhileAPageIsTooLarge) {
  start();
  next().reply(200, list("7", pod("a", 1), "huge"));
  const std::string huge = list("7", repeated("0,", 4'000'000) + "0");
  const std::string answer =
      fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", huge.size(), huge);
  for (const int limit : {100, 20, 4}) {
    const Exchange page = next();
    EXPECT_THAT(page.target, testing::EndsWith(fmt::format("?limit={}&continue=huge", limit)));
    std::string_view unsent = answer;
    wait_until([&] {
      page.write_some(unsent);
      return unsent.empty();
    });
  }
  next().reply(200, list("7", pod("b", 2), "rest"));
  const Exchange last = next();
  EXPECT_THAT(last.target, testing::EndsWith("?limit=100&continue=rest"));
  last.reply(200, list("7", pod("c", 3)));
  wait_until([this] { return names() == "abc"; });
  EXPECT_FALSE(store->health().error);
}

TEST_F(WatchTest, NoLabelLetsAnObjectPassForAnother) {
  start();
  sync(R"({"metadata":{"name":"a","labels":{"":"b","*":"c"}}})");
  const auto count = [this](const Labels& selector) {
    return Store<Pod>::Selection(*store, selector, [] {}).objects().size();
  };
  EXPECT_EQ(count(named("a")), 1);
  EXPECT_EQ(count(named("b")), 0);
  EXPECT_EQ(count(everything()), 1);
}

// Whatever the index makes of them, a Selection has what a look at each object would find, and
// hears of each change to that.
TEST_F(WatchTest, SelectionsAgreeWithASearchThroughAllObjects) {
  Store<Pod> all(client, {.version = "v1", .plural = "pods"}, "");
  struct Subject {
    std::string namespace_name;
    Labels selector;
    bool told = false;
    std::optional<Store<Pod>::Selection> selection{};
  };
  std::list<Subject> subjects;
  for (const char* namespace_name : {"", "n", "n-1"}) {
    for (const Labels& selector : std::vector<Labels>{
             {}, everything(), named("p1"), {{"a", "1"}}, {{"a", "0"}, {"b", "1"}}}) {
      Subject& subject = subjects.emplace_back();
      subject.namespace_name = namespace_name;
      subject.selector = selector;
      subject.selection.emplace(all, namespace_name, selector, [&subject] { subject.told = true; });
    }
  }
  std::map<std::string, Pod> model;
  const auto search = [&model](const Subject& subject) {
    std::vector<Pod> found;
    for (const auto& [key, each] : model) {
      Labels labels = each.labels;
      labels.merge(named(each.name));
      labels.merge(everything());
      if (selects(subject.selector, labels) &&
          (subject.namespace_name.empty() || subject.namespace_name == each.namespace_name)) {
        found.push_back(each);
      }
    }
    return found;
  };
  next().reply(200, list("1"));
  const Exchange events = next();
  events.begin_stream();
  wait_until([&all] { return all.health().listed; });

  std::mt19937 random(1);
  for (int step = 0; step < 200; ++step) {
    const std::string text = fmt::format(
        R"({{"metadata":{{"namespace":"{}","name":"p{}","uid":"{}","resourceVersion":"2",)"
        R"("labels":{{"a":"{}","b":"{}"}}}}}})",
        random() % 2 == 0 ? "n" : "n-1", random() % 4, step, random() % 2, random() % 2);
    const Pod changed = Pod::parse(Json::parse(text));
    const std::string key = changed.namespace_name + "/" + changed.name;
    std::vector<std::vector<Pod>> before;
    for (Subject& subject : subjects) {
      subject.told = false;
      before.push_back(search(subject));
    }
    const bool deletes = model.erase(key) > 0 && random() % 2 == 0;
    if (!deletes) {
      model.emplace(key, changed);
    }
    events.chunk(event(deletes ? "DELETED" : "MODIFIED", text));
    wait_until([&subjects] { return std::next(subjects.begin())->told; });

    for (size_t index = 0; const Subject& subject : subjects) {
      const std::vector<Pod> expected = search(subject);
      ASSERT_TRUE(std::ranges::equal(subject.selection->objects(), expected,
                                     [](const Pod* a, const Pod& b) { return *a == b; }))
          << step << ", " << index;
      ASSERT_EQ(subject.told, expected != before[index]) << step << ", " << index;
      ++index;
    }
  }
}

TEST_F(WatchTest, TellsOfANewStatusLaterThanOfANewSpec) {
  Store<Ingress> ingresses(client, resources::ingresses, "shop");
  const Store<Ingress>::Selection all(ingresses, everything(), [this] { ++changes; });
  const auto ingress = [](int version, std::string_view class_name) {
    return fmt::format(
        R"({{"metadata":{{"name":"a","resourceVersion":"{0}"}},"spec":{{"ingressClassName":"{1}"}},)"
        R"("status":{{"loadBalancer":{{"ingress":[{{"ip":"192.0.2.{0}"}}]}}}}}})",
        version, class_name);
  };
  next().reply(200, list("1", ingress(1, "x")));
  const Exchange events = next();
  events.begin_stream();
  wait_until([&ingresses] { return ingresses.health().listed; });

  changes = 0;
  const Instant began = loop.now();
  events.chunk(event("MODIFIED", ingress(2, "x")));
  wait_until([this] { return changes > 0; });
  EXPECT_GE(loop.now() - began, Store<Ingress>::status_delay);
  EXPECT_EQ(all.objects().at(0)->version, "2");

  changes = 0;
  events.chunk(event("MODIFIED", ingress(3, "y")));
  wait_until([&all] { return all.objects().at(0)->version == "3"; });
  EXPECT_GT(changes, 0);
}

TEST_F(WatchTest, KeepsNoSliceThatKubernetesHasLeftEmpty) {
  Store<EndpointSlice> slices(client, {.version = "v1", .plural = "endpointslices"}, "shop");
  const Store<EndpointSlice>::Selection all(slices, everything(), [this] { ++changes; });
  const auto slice = [](std::string_view name, std::string_view endpoints,
                        std::string_view manager = "endpointslice-controller.k8s.io") {
    return fmt::format(
        R"({{"metadata":{{"name":"{}","resourceVersion":"2","labels":{{"{}":"{}"}}}},)"
        R"("endpoints":[{}]}})",
        name, EndpointSlice::manager_label, manager, endpoints);
  };
  next().reply(200, list("1", slice("a", "") + ',' + slice("own", "", "rouse")));
  const Exchange events = next();
  events.begin_stream();
  wait_until([&slices] { return slices.health().listed; });
  EXPECT_EQ(all.objects().size(), 1);

  events.chunk(event("MODIFIED", slice("a", R"({"addresses":["10.0.0.1"]})")));
  wait_until([&all] { return all.objects().size() == 2; });
  changes = 0;
  events.chunk(event("MODIFIED", slice("a", "")));
  wait_until([this] { return changes > 0; });
  EXPECT_EQ(slices.find("shop", "a"), nullptr);
}

TEST_F(WatchTest, BeginsAgainWhenAPageHasExpired) {
  start();
  next().reply(200, list("7", pod("a", 1), "more"));
  next().reply(410, "{}");
  sync(pod("b", 2));
  EXPECT_EQ(names(), "b");
}

TEST_F(WatchTest, FollowsEventsHoweverTheyAreSplit) {
  start();
  const Exchange watch = sync();
  std::mt19937 random(1);
  std::map<char, bool> selected;
  std::string stream;
  for (int version = 11; version < 300; ++version) {
    const auto name = static_cast<char>('a' + random() % 8);
    const auto change = random() % 3;
    selected[name] = change == 0;
    stream += event(change == 2 ? "DELETED" : "MODIFIED",
                    pod({&name, 1}, version, change == 1 ? "db" : "web"));
  }
  stream += event("ADDED", pod("z", 300));
  for (size_t sent = 0, size = 0; sent < stream.size(); sent += size) {
    size = 1 + random() % 400;
    watch.chunk(stream.substr(sent, size));
    (void)run_until(loop, [] { return false; }, 1ms);
  }
  std::string expected;
  for (const auto& [name, is_selected] : selected) {
    expected.append(is_selected ? 1 : 0, name);
  }
  wait_until([this] { return names().ends_with('z'); });
  EXPECT_EQ(names(), expected + "z");
}

TEST_F(WatchTest, TellsOnlyOfChangesThatConcernASelection) {
  start();
  const Exchange watch = sync(pod("a", 1));
  changes = 0;
  watch.chunk(event("ADDED", pod("x", 11, "db")) + event("MODIFIED", pod("a", 12)) +
              event("ADDED", pod("b", 13)));
  wait_until([this] { return names() == "ab"; });
  EXPECT_EQ(changes, 1);
}

TEST_F(WatchTest, ResumesFromTheLastBookmarkAfterACutInMidEvent) {
  start();
  const Exchange watch = sync();
  watch.chunk(event("BOOKMARK", R"({"metadata":{"resourceVersion":"42"}})") +
              event("ADDED", pod("a", 43)).substr(0, 30));
  watch.cut();
  const Exchange again = next();
  EXPECT_THAT(again.target, HasSubstr("resourceVersion=42&"));
  EXPECT_TRUE(store->health().error);
  again.begin_stream();
  again.chunk(event("ADDED", pod("a", 43)));
  wait_until([this] { return names() == "a" && !store->health().error; });
}

TEST_F(WatchTest, ListsAgainAfterA410OrGarbageAndKeepsObjectsMeanwhile) {
  start();
  sync(pod("a", 1)).chunk(event("ERROR", R"({"code":410,"message":"too old"})"));
  wait_until([this] { return store->health().error.has_value(); });
  EXPECT_EQ(names(), "a");
  sync(pod("b", 2)).chunk("<html>\n");
  EXPECT_EQ(names(), "b");
  sync().cut();
  next().reply(410, "{}");
  sync(pod("c", 3));
  EXPECT_EQ(names(), "c");
}

TEST_F(WatchTest, RefusesBombsInLittleMemory) {
  const PeakMemory memory;
  start();
  pour(repeated("[", 3'000'000) + '\n');
  EXPECT_THAT(store->health().error.value().message, HasSubstr("over 1000000 values"));
  pour(repeated(" ", 17'000'000));
  EXPECT_THAT(store->health().error.value().message, HasSubstr("over 16777216 bytes"));
  EXPECT_FALSE(Json::parse(R"({"a":[)" + repeated("0,", 4'000'000) + "0]}"));
  EXPECT_LT(memory.rise_in_mib(), 250);
}

// The API server stores up to 10,000 levels, and one such object must not end everybody's watch.
TEST_F(WatchTest, TakesADeeplyNestedObject) {
  start();
  std::string deep = pod("a", 11);
  deep.insert(1, R"("x":)" + repeated("[", 50'000) + repeated("]", 50'000) + ',');
  pour(event("ADDED", deep));
  EXPECT_EQ(names(), "a");
}

TEST_F(WatchTest, WaitsAsLongAsA429Asks) {
  start();
  next().reply(200, list("10"));
  const Exchange throttled = next();
  const Instant asked = loop.now();
  throttled.reply(429, "{}", "Retry-After: 1\r\n");
  EXPECT_THAT(next().target, HasSubstr("watch=true"));
  EXPECT_GE(loop.now() - asked, 1s);
  EXPECT_FALSE(store->health().refused);
}

TEST_F(WatchTest, GivesUpOnSilence) {
  start({.lifetime = 1s, .timeout = 1s});
  const Exchange silent = sync();
  const Exchange unanswered = next();
  EXPECT_THAT(unanswered.target, HasSubstr("watch=true"));
  EXPECT_TRUE(store->health().error);
  sync();
  wait_until([&] { return silent.closed() && unanswered.closed(); });
}

TEST_F(WatchTest, StaysHealthyWhenTheServerEndsAWatchOnTime) {
  start();
  const Exchange watch = sync();
  changes = 0;
  (void)run_until(loop, [] { return false; }, 1100ms);
  watch.chunk("");
  EXPECT_THAT(next().target, HasSubstr("watch=true&resourceVersion=10&"));
  EXPECT_EQ(changes, 0);
}

TEST_F(WatchTest, BelievesARefusalAtOnceOnlyIfItHasNeverWorked) {
  start({.refusal_grace = 50ms});
  next().reply(403, "{}");
  wait_until([this] { return store->health().synced; });
  EXPECT_TRUE(store->health().refused);
  EXPECT_FALSE(store->health().listed);

  sync().cut();
  next().reply(403, "{}");
  const Exchange again = next();
  EXPECT_EQ(store->health().error->status, 403);
  EXPECT_FALSE(store->health().refused);
  EXPECT_TRUE(store->health().listed);
  again.reply(403, "{}");
  wait_until([this] { return store->health().refused; });
}

TEST_F(WatchTest, DiscoversAKindThatThePreferredVersionLacks) {
  start({}, {.group = "a.test", .plural = "widget"});
  next().reply(404, "404 page not found");
  const Exchange group = next();
  EXPECT_EQ(store->health().error->message, "the cluster has no resource widget.a.test");
  EXPECT_EQ(group.target, "/apis/a.test");
  group.reply(
      200,
      R"({"versions":[{"version":"v1"},{"version":"v2"}],"preferredVersion":{"version":"v2"}})");
  const Exchange preferred = next();
  EXPECT_EQ(preferred.target, "/apis/a.test/v2");
  preferred.reply(200, R"({"resources":[{"name":"gadgets","kind":"Gadget"}]})");
  next().reply(
      200,
      R"({"resources":[{"name":"widgets/status","kind":"Widget"},{"name":"widgets","kind":"Widget"}]})");
  EXPECT_EQ(next().target, "/apis/a.test/v1/namespaces/shop/widgets?limit=100");
}

}  // namespace
}  // namespace rouse::kube
