#include "config/ports/slice_writer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log/log.h"
#include "config/ports/slice_format.h"

namespace rouse::config::ports {
namespace {

// For the watch to bring what has become of a write.
constexpr Duration slice_echo_timeout = 2s;
// A slice that has needed no write for this long is not being fought over.
constexpr Duration slice_truce = 1min;

}  // namespace

SliceWriter::SliceWriter(kube::Client& client, std::string installation, OnRefused on_refused)
    : client_(client), installation_(std::move(installation)), on_refused_(std::move(on_refused)) {}

void SliceWriter::carry_out(std::vector<SliceChange> plan, View::Owner owner) {
  plan_.assign(std::make_move_iterator(plan.begin()), std::make_move_iterator(plan.end()));
  owner_ = std::move(owner);
  std::erase_if(paces_, [now = client_.loop().now()](const auto& entry) {
    return now > entry.second.not_before + slice_truce;
  });
  write_next();
}

Instant SliceWriter::due_at(const SliceChange& change) const {
  const auto known = paces_.find(change.service);
  if (known == paces_.end()) {
    return resumes_;
  }
  const Pace& pace = known->second;
  return std::max(
      {resumes_, pace.last.content == change.content ? pace.not_before : Instant(),
       pace.last.version == change.version ? pace.sent + slice_echo_timeout : Instant()});
}

void SliceWriter::write_next() {
  const Instant now = client_.loop().now();
  Instant soonest = end_of_time;
  for (auto change = plan_.begin(); change != plan_.end() && calls_.size() < most_at_once;) {
    const Instant due = calls_.contains(change->service) ? end_of_time : due_at(*change);
    if (due <= now) {
      write(std::move(*change));
      change = plan_.erase(change);
    } else {
      soonest = std::min(soonest, due);
      ++change;
    }
  }
  timer_.start_at(soonest);
}

void SliceWriter::write(SliceChange change) {
  Pace& pace = paces_[change.service];
  if (pace.last.content != change.content) {
    pace.waits.reset();
  }
  pace.sent = client_.loop().now();
  pace.not_before = pace.sent + pace.waits.next();
  pace.last = std::move(change);
  calls_[pace.last.service] =
      client_.send(request_for(pace.last, installation_, owner_),
                   [this, sent = pace.last](const kube::Reply& reply) { on_reply(sent, reply); });
}

void SliceWriter::on_reply(const SliceChange& sent, const kube::Reply& reply) {
  const std::optional<kube::Error>& error = reply.error;
  if (!error && (!sent.content || sent.version.empty())) {
    Log().info("Service {}: its calls {} come to rouse", sent.service.text(),
               sent.content ? "now" : "no longer");
  }
  if (!error || error->status == 404 || error->status == 409) {
    outage_waits_.reset();  // The watch will bring what has become of the slice.
  } else {
    if (error->refusal()) {
      on_refused_(sent, *error);
    } else {
      resumes_ = client_.loop().now() + std::max(outage_waits_.next(), error->pause_asked_for());
      if (std::exchange(warned_of_, error->status) != error->status) {
        Log().warn("cannot write EndpointSlices: {}", error->message);
      }
    }
    if (std::ranges::count(plan_, sent.service, &SliceChange::service) == 0) {
      plan_.push_back(sent);
    }
  }
  calls_.erase(sent.service);
  write_next();
}

}  // namespace rouse::config::ports
