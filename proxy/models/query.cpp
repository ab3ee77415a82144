#include "proxy/models/query.h"

#include <utility>

#include "base/text/text.h"
#include "base/text/url_path.h"

namespace rouse::proxy {
namespace {

// Some servers also split a query at ";", or ignore a name's letter case.
void for_each_model_parameter(std::string_view target, const auto& take_value) {
  for (std::string_view query = query_of(target); !query.empty();) {
    for (std::string_view group = take_until(query, '&'); !group.empty();) {
      std::string_view parameter = take_until(group, ';');
      if (equal_ignoring_case(form_decode(take_until(parameter, '=')), "model") &&
          !parameter.empty()) {
        take_value(parameter);
      }
    }
  }
}

}  // namespace

std::optional<std::string> model_in_query(std::string_view target) {
  std::string name;
  bool agree = true;
  for_each_model_parameter(target, [&](std::string_view value) {
    const std::string earlier = std::exchange(name, form_decode(value));
    agree = agree && (earlier.empty() || earlier == name);
  });
  if (!agree) {
    return std::nullopt;
  }
  return name;
}

std::string with_model_in_query(std::string_view target, std::string_view model) {
  std::string changed;
  size_t copied = 0;
  for_each_model_parameter(target, [&](std::string_view value) {
    const auto start = static_cast<size_t>(value.data() - target.data());
    changed.append(target.substr(copied, start - copied)).append(percent_encode(model));
    copied = start + value.size();
  });
  return changed.append(target.substr(copied));
}

}  // namespace rouse::proxy
