#include "app/admin/service_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace rouse::app {
namespace {

constexpr size_t services_listed_in_a_turn = 32;
constexpr size_t list_bytes_worth_a_trim = size_t{1} << 20;

}  // namespace

void ServiceList::ask(Reply reply) {
  next_round_.push_back(std::move(reply));
  if (round_.replies.empty()) {
    begin_round();
  }
}

void ServiceList::begin_round() {
  round_ = {
      .replies = std::exchange(next_round_, {}),
      .rest = {.services = activator_.names(), .environments = activator_.environment_names()}};
  std::ranges::reverse(round_.rest.services);
  std::ranges::reverse(round_.rest.environments);
  look_at_some();
}

void ServiceList::look_at_some() {
  activator::Look look;
  size_t room = activator::Viewer::most_names;
  for (const auto part : {&activator::Look::services, &activator::Look::environments}) {
    for (auto& rest = round_.rest.*part; !rest.empty() && room > 0; rest.pop_back(), --room) {
      (look.*part).push_back(std::move(rest.back()));
    }
  }
  activator_.viewer().look(look, [this](activator::Sight sight) {
    round_.sight = std::move(sight);
    write_some();
  });
}

void ServiceList::write_some() {
  activator::Sight& sight = round_.sight;
  for (size_t count = 0; count < services_listed_in_a_turn; ++count) {
    const bool of_service = !sight.services.empty();
    auto& statuses = of_service ? sight.services : sight.environments;
    if (statuses.empty()) {
      round_.rest.services.empty() && round_.rest.environments.empty() ? end_round()
                                                                       : look_at_some();
      return;
    }
    std::string& list = of_service ? round_.services : round_.environments;
    list.append(list.ends_with('}') ? ",\n" : "\n")
        .append(json_list_entry(statuses.extract(statuses.begin()).mapped(), output_, detail_));
  }
  control_.post(lifeline_.guard([this] { write_some(); }));
}

void ServiceList::end_round() {
  Round round = std::exchange(round_, {});
  std::string body = std::move(round.services);
  body += fmt::format("\n], \"environments\": [{}\n], \"replicas\": {}}}\n", round.environments,
                      json_replicas(round.sight.peers, output_));
  if (body.size() >= list_bytes_worth_a_trim) {
    trimmer_.trim_soon();
  }
  for (const Reply& reply : round.replies | std::views::drop(1)) {
    reply({.content_type = "application/json", .body = body});
  }
  round.replies.front()({.content_type = "application/json", .body = std::move(body)});
  if (!next_round_.empty() && round_.replies.empty()) {
    begin_round();
  }
}

}  // namespace rouse::app
