#include "activator/drivers/kubernetes/doze_store.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json.h"
#include "kube/json_text.h"

namespace rouse::activator {
namespace {

constexpr const char* doze_stem = "doze-";
constexpr const char* dozed_stem = "dozed-";
// A later version may add members, and must keep these.
constexpr int doze_format_version = 1;

// As much of it as a ConfigMap's key has room for.
std::string key_id_of(const DozeRecord& record) {
  constexpr size_t longest = 13;
  std::string id = record.id;
  std::erase_if(id, [](char c) { return (c < '0' || c > '9') && (c < 'a' || c > 'z'); });
  return id.substr(id.size() - std::min(id.size(), longest));
}

}  // namespace

std::optional<DozeRecord> DozeStore::observe() {
  const auto records = section_.get_all(doze_stem);
  DozeRecord merged;
  known_.clear();
  for (const auto& [id, text] : records) {
    known_.insert(id);
    const kube::Json record = kube::Json::parse(text);
    merged.id = std::max(merged.id, record["id"].text());
    merged.complete = records.size() == 1 && !section_.get(dozed_stem + id).empty();
    for (const auto& [pod, run] : record["pods"].text_members()) {
      // Runs are counts of restarts, and only the latest can still be paused.
      std::string& latest = merged.replicas[pod];
      if (std::pair(run.size(), run) > std::pair(latest.size(), latest)) {
        latest = run;
      }
    }
  }
  if (records.empty()) {
    return std::nullopt;
  }
  return merged;
}

void DozeStore::store(const std::optional<DozeRecord>& record) {
  for (const auto& [id, text] : section_.get_all(dozed_stem)) {
    if (known_.contains(id) || section_.get(doze_stem + id).empty()) {
      section_.set(dozed_stem + id, "");
    }
  }
  if (!record) {
    for (const std::string& id : known_) {
      section_.set(doze_stem + id, "");
    }
    return;
  }
  const std::string id = key_id_of(*record);
  known_.insert(id);
  section_.set(doze_stem + id, kube::json_text({{"version", doze_format_version},
                                                {"id", record->id},
                                                {"pods", record->replicas}}));
  section_.set(dozed_stem + id, record->complete ? "true" : "");
}

bool DozeStore::storing() const {
  const auto on_its_way = [this](const std::string& id) {
    return section_.map().health().refused || !section_.landed(doze_stem + id) ||
           !section_.landed(dozed_stem + id);
  };
  return std::ranges::any_of(known_, on_its_way);
}

}  // namespace rouse::activator
