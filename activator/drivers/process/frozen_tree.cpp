#include "activator/drivers/process/frozen_tree.h"

#include <string>
#include <system_error>
#include <utility>

namespace rouse::activator {

FrozenTree::FrozenTree(Loop& loop, Order order)
    : loop_(loop), order_(std::move(order)), frozen_(std::move(order_.frozen_already)) {
  beginning_.start_soon();
}

void FrozenTree::end_freeze(const std::optional<Failure>& failure) {
  if (const auto callback = std::exchange(order_.on_frozen, nullptr)) {
    callback(failure);
  }
}

void FrozenTree::freeze() {
  try {
    if (order_.link_to_guard >= 0) {
      guard_.emplace(loop_, order_.supervisor, order_.link_to_guard);
    }
  } catch (const std::system_error& error) {
    end_freeze(Failure{.cause = error.what()});
    return;
  }
  freezer_.emplace(loop_, order_.supervisor, frozen_, [this](std::optional<std::string> cause) {
    if (cause) {
      end_freeze(Failure{.cause = std::move(*cause)});
    } else {
      page_out();
      end_freeze(std::nullopt);
    }
  });
}

void FrozenTree::page_out() {
  page_out_.emplace(loop_, order_.supervisor, [this](PageOut::Result result) {
    paged_out_ = PagedOut{.bytes = result.in_swap, .why_none = std::move(result.obstacle)};
    order_.on_paged_out();
  });
}

}  // namespace rouse::activator
