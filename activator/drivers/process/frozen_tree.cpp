#include "activator/drivers/process/frozen_tree.h"

#include <utility>

namespace rouse::activator {

FrozenTree::FrozenTree(Loop& loop, Order order)
    : loop_(loop),
      order_(std::move(order)),
      frozen_(std::move(order_.frozen_already)),
      freezer_(loop, order_.supervisor, frozen_, std::bind_front(&FrozenTree::take, this)) {}

void FrozenTree::end_freeze(const std::optional<Failure>& failure) {
  if (const auto callback = std::exchange(order_.on_frozen, nullptr)) {
    callback(failure);
  }
}

void FrozenTree::take(std::optional<std::string> cause) {
  if (cause) {
    end_freeze(Failure{.cause = std::move(*cause)});
    return;
  }
  page_out_.emplace(loop_, order_.supervisor, [this](PageOut::Result result) {
    paged_out_ = PagedOut{.bytes = result.in_swap, .why_none = std::move(result.obstacle)};
    order_.on_paged_out();
  });
  end_freeze(std::nullopt);
}

}  // namespace rouse::activator
