#include "app/admin/service_list.h"

#include <ranges>
#include <utility>

namespace rouse::app {
namespace {

constexpr size_t services_listed_in_a_turn = 32;
constexpr size_t list_bytes_worth_a_trim = size_t{1} << 20;

}  // namespace

void ServiceList::ask(Reply reply) {
  next_round_.push_back(std::move(reply));
  if (this_round_.empty()) {
    begin_round();
  }
}

void ServiceList::begin_round() {
  this_round_ = std::exchange(next_round_, {});
  body_ = R"({"services": [)";
  write_from("");
}

void ServiceList::write_from(const std::string& service) {
  const auto write = [this](const activator::Registry::Slice& slice) {
    for (const activator::Status& status : slice.statuses) {
      body_.append(body_.ends_with('[') ? "\n" : ",\n").append(json_list_entry(status, output_));
    }
    control_.post(
        lifeline_.guard([this, next = slice.next] { next ? write_from(*next) : end_round(); }));
  };
  activator_.inspect(activator::Audience::person, service, services_listed_in_a_turn, write);
}

void ServiceList::end_round() {
  std::string body = std::exchange(body_, {}) + "\n]}\n";
  if (body.size() >= list_bytes_worth_a_trim) {
    trimmer_.trim_soon();
  }
  const std::vector<Reply> replies = std::exchange(this_round_, {});
  for (const Reply& reply : replies | std::views::drop(1)) {
    reply({.content_type = "application/json", .body = body});
  }
  replies.front()({.content_type = "application/json", .body = std::move(body)});
  if (!next_round_.empty() && this_round_.empty()) {
    begin_round();
  }
}

}  // namespace rouse::app
