#include "activator/simulation/doze_records.h"

#include <algorithm>

namespace rouse::activator::simulation {
namespace {

// The key that is there while all of a record's pods are paused.
std::string completion_of(const std::string& id) { return id + "!"; }

}  // namespace

DozeKeys DozeRecords::keys() const {
  DozeKeys all = unwritten_;
  const Sighting& latest = last_reply_.version > watch.seen().version ? last_reply_ : watch.seen();
  all.insert(latest.dozes.begin(), latest.dozes.end());
  std::erase_if(all, [](const auto& key) { return !key.second; });
  return all;
}

std::optional<DozeRecord> DozeRecords::observe() {
  const DozeKeys all = keys();
  DozeRecord merged;
  known_.clear();
  for (const auto& [id, record] : all) {
    if (record && record->id == id) {
      known_.insert(id);
      merged.id = id;
      merged.complete = known_.size() == 1 && all.contains(completion_of(id));
      for (const auto& [pod, run] : record->replicas) {
        merged.replicas[pod] = std::max(merged.replicas[pod], run);
      }
    }
  }
  if (known_.empty()) {
    return std::nullopt;
  }
  return merged;
}

void DozeRecords::store(const std::optional<DozeRecord>& record) {
  for (const std::string& id : known_) {
    set(completion_of(id), std::nullopt);
    if (!record) {
      set(id, std::nullopt);
    }
  }
  if (record) {
    known_.insert(record->id);
    set(record->id, DozeRecord{.id = record->id, .replicas = record->replicas});
    if (record->complete) {
      set(completion_of(record->id), DozeRecord{});
    }
  }
  if (!answer_.running()) {
    write();
  }
}

void DozeRecords::set(const std::string& key, const std::optional<DozeRecord>& value) {
  if (keys()[key] != value) {
    unwritten_[key] = value;
  }
}

// One that gets no answer is repeated, and may land all the same: after its writer has crashed, or
// after the next leader's.
void DozeRecords::write() {
  if (unwritten_.empty()) {
    return;
  }
  Dice& dice = world_.dice;
  const bool bad = faults_.bad_writes && dice.one_in(3);
  const Duration way = bad ? dice.up_to(4s) : dice.mostly_up_to(10ms, 300ms);
  sent_ = unwritten_;
  reply_ = std::make_shared<Sighting>();
  if (!bad || dice.one_in(2)) {
    world_.later(way, [&fleet = watch.fleet(), keys = sent_, reply = reply_] {
      fleet.store_dozes(keys);
      *reply = fleet.sighting();
    });
  }
  answer_.start(way + 1ms + dice.up_to(bad ? 1s : 10ms));
}

void DozeRecords::take_answer() {
  if (reply_->version > 0) {
    last_reply_ = *reply_;
    std::erase_if(unwritten_,
                  [this](const auto& key) { return std::ranges::count(sent_, key) > 0; });
  }
  write();
  watch.tell_listeners();
}

}  // namespace rouse::activator::simulation
