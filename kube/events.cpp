#include "kube/events.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/log/log.h"
#include "kube/json_text.h"

namespace rouse::kube {

void EventRecorder::record(const Reference& object, const Event& event) {
  if (queue_.size() >= longest_queue || !may_record(object.uid)) {
    return;
  }
  const std::string time = timestamp(std::chrono::system_clock::now());
  std::string body = json_text({{"metadata", {{"generateName", "rouse-"}}},
                                {"source", {{"component", "rouse"}}},
                                {"count", 1},
                                {"involvedObject",
                                 {{"apiVersion", object.api_version},
                                  {"kind", object.kind},
                                  {"namespace", object.namespace_name},
                                  {"name", object.name},
                                  {"uid", object.uid}}},
                                {"type", event.warning ? "Warning" : "Normal"},
                                {"reason", event.reason},
                                {"message", event.message.substr(0, longest_message)},
                                {"firstTimestamp", time},
                                {"lastTimestamp", time}});
  queue_.push_back({.verb = Request::Verb::create,
                    .resource = {.version = "v1", .plural = "events"},
                    .namespace_name = object.namespace_name,
                    .body = std::move(body)});
  if (!call_) {
    send_next();
  }
}

bool EventRecorder::may_record(const std::string& uid) {
  const Instant now = client_.loop().now();
  if (rested_at_.size() >= sweep_at_) {
    std::erase_if(rested_at_, [now](const auto& entry) { return entry.second <= now; });
    sweep_at_ = 2 * rested_at_.size() + 64;
  }
  Instant& rested_at = rested_at_[uid];
  const Instant later = std::max(rested_at, now) + pause;
  if (later > now + burst * pause) {
    return false;
  }
  rested_at = later;
  return true;
}

void EventRecorder::send_next() {
  call_.reset();
  if (queue_.empty()) {
    return;
  }
  call_ = client_.send(std::move(queue_.front()), [this](const Reply& reply) {
    const bool lost = reply.error && reply.error->refusal() && reply.error->status != 404 &&
                      !reply.error->namespace_is_terminating();
    if (lost && !std::exchange(warned_, true)) {
      Log().warn("Events are not recorded: {}", reply.error->message);
    }
    send_next();
  });
  queue_.pop_front();
}

}  // namespace rouse::kube
