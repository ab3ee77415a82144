#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/text/text.h"
#include "fuzz/target.h"
#include "kube/objects.h"
#include "kube/store.h"

namespace rouse::kube {

// Hands a Watch the body of a response, until it gives up on that.
struct WatchFeed {
  static void give(Watch& watch, const std::vector<std::string_view>& pieces) {
    for (const std::string_view piece : pieces) {
      if (!watch.health().error) {
        watch.on_data(piece);
      }
    }
  }
};

}  // namespace rouse::kube

namespace rouse::fuzz {
namespace {

// Its loop never runs, so it sends nothing.
kube::Client& idle_client() {
  static Loop loop;
  static HttpClient http(loop);
  static kube::Client client(loop, http, {.server = "http://127.0.0.1:0"});
  return client;
}

// How many objects are left by the events before the first that is an error or malformed.
template <typename Object>
size_t objects_left_by(std::string_view stream) {
  std::set<std::string> left;
  while (stream.find('\n') != std::string_view::npos) {
    const kube::Json event = kube::Json::parse(take_until(stream, '\n'));
    const std::string type = event["type"].text();
    const kube::Json metadata = event["object"]["metadata"];
    const std::string key = metadata["namespace"].text() + '/' + metadata["name"].text();
    if (type == "ERROR" || metadata["resourceVersion"].text().empty()) {
      break;
    }
    if (type == "ADDED" || type == "MODIFIED") {
      left.insert(key);
      if constexpr (requires { &Object::is_placeholder; }) {
        if (Object::parse(event["object"]).is_placeholder) {
          left.erase(key);
        }
      }
    } else if (type == "DELETED") {
      left.erase(key);
    }
  }
  return left.size();
}

template <typename Object>
void check_store(std::string_view stream) {
  using Store = kube::Store<Object>;
  const kube::Resource resource{.version = "v1", .plural = "things"};
  Store at_once(idle_client(), resource, "");
  Store in_pieces(idle_client(), resource, "");
  bool told = false;
  const typename Store::Selection all(at_once, kube::everything(), [] {});
  const typename Store::Selection also_all(in_pieces, kube::everything(), [&told] { told = true; });
  kube::WatchFeed::give(at_once, {stream});
  kube::WatchFeed::give(in_pieces, pieces_of(stream));

  const std::vector<const Object*> objects = all.objects();
  require(objects.size() == objects_left_by<Object>(stream), "the store has what the events left");
  require(told || objects.empty(), "a change is announced");
  require(at_once.health().error == in_pieces.health().error &&
              std::ranges::equal(objects, also_all.objects(),
                                 [](const Object* a, const Object* b) { return *a == *b; }),
          "the objects do not depend on how the bytes arrive");
  for (const Object* object : objects) {
    const typename Store::Selection by_name(at_once, kube::named(object->name), [] {});
    require(std::ranges::count(by_name.objects(), object) == 1, "an object is found by its name");
  }
}

}  // namespace

// The first line names the kind of object, and the others are events.
void watch(std::string_view input) {
  const std::string_view kind = take_until(input, '\n');
  if (kind == "Pod") {
    check_store<kube::Pod>(input);
  } else if (kind == "EndpointSlice") {
    check_store<kube::EndpointSlice>(input);
  } else if (kind == "Service") {
    check_store<kube::Service>(input);
  } else if (kind == "HorizontalPodAutoscaler") {
    check_store<kube::HorizontalPodAutoscaler>(input);
  } else {
    check_store<kube::Workload>(input);
  }
}

}  // namespace rouse::fuzz
