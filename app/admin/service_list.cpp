#include "app/admin/service_list.h"

#include <algorithm>
#include <utility>

namespace rouse::app {
namespace {

constexpr size_t services_listed_in_a_turn = 32;

}  // namespace

void ServiceList::ask(Reply reply) {
  next_round_.push_back(std::move(reply));
  if (this_round_.empty()) {
    begin_round();
  }
}

void ServiceList::begin_round() {
  this_round_ = std::exchange(next_round_, {});
  activator_.inspect(activator::Audience::person, [this](std::vector<activator::Status> statuses) {
    statuses_ = std::move(statuses);
    written_ = 0;
    body_ = R"({"services": [)";
    write_some();
  });
}

void ServiceList::write_some() {
  const size_t end = std::min(written_ + services_listed_in_a_turn, statuses_.size());
  for (; written_ < end; ++written_) {
    body_.append(written_ == 0 ? "\n" : ",\n")
        .append(json_list_entry(statuses_[written_], output_));
  }
  if (written_ < statuses_.size()) {
    control_.post(lifeline_.guard([this] { write_some(); }));
    return;
  }
  statuses_ = std::vector<activator::Status>();
  const std::string body = std::exchange(body_, {}) + "\n]}\n";
  for (const Reply& reply : std::exchange(this_round_, {})) {
    reply({.content_type = "application/json", .body = body});
  }
  if (!next_round_.empty() && this_round_.empty()) {
    begin_round();
  }
}

}  // namespace rouse::app
