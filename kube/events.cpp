#include "kube/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log/log.h"

namespace rouse::kube {

void EventRecorder::record(const Reference& object, const Event& event) {
  if (queue_.size() >= longest_queue || !may_record(object.uid)) {
    return;
  }
  std::string body = fmt::format(
      R"({{"metadata":{{"generateName":"rouse-"}},"source":{{"component":"rouse"}},"count":1,)"
      R"("involvedObject":{{"apiVersion":{0},"kind":{1},"namespace":{2},"name":{3},"uid":{4}}},)"
      R"("type":"{5}","reason":{6},"message":{7},"firstTimestamp":"{8}","lastTimestamp":"{8}"}})",
      json_string(object.api_version), json_string(object.kind), json_string(object.namespace_name),
      json_string(object.name), json_string(object.uid), event.warning ? "Warning" : "Normal",
      json_string(event.reason), json_string(event.message.substr(0, longest_message)),
      timestamp(std::chrono::system_clock::now()));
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
    // A namespace that is being deleted takes no Event, and needs none.
    const bool lost = reply.error && reply.error->refusal() && reply.error->status != 404 &&
                      reply.error->message.find("being terminated") == std::string::npos;
    if (lost && !std::exchange(warned_, true)) {
      Log().warn("Events are not recorded: {}", reply.error->message);
    }
    send_next();
  });
  queue_.pop_front();
}

}  // namespace rouse::kube
