#include "proxy/routing/conditions.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text/text.h"
#include "base/text/url_path.h"

namespace rouse::proxy {
namespace {

// Counts the readings of one condition.
class ConditionTally {
 public:
  // `exact` is the router's own comparison, and `lenient` the most lenient backend's.
  void add(bool exact, bool lenient) {
    some_ = some_ || exact || lenient;
    all_ = all_ && exact;
  }
  [[nodiscard]] Met result() const {
    if (!some_) {
      return Met::never;
    }
    return all_ ? Met::always : Met::sometimes;
  }

 private:
  bool some_ = false;
  bool all_ = true;
};

bool overrides_method(std::string_view name) {
  constexpr std::array names{"x-http-method-override", "x-http-method", "x-method-override"};
  return std::ranges::any_of(names, [name](const char* n) { return reads_as(name, n); });
}

Met methods_met(const config::Route& route, std::string_view method, const Head& request) {
  ConditionTally tally;
  const auto add = [&](std::string_view reading) {
    for (const std::string& listed : route.methods) {
      const std::string_view implied = listed == "GET" ? "HEAD" : std::string_view(listed);
      if (equal_ignoring_case(reading, listed) || equal_ignoring_case(reading, implied)) {
        tally.add(reading == listed || reading == implied, true);
        return;
      }
    }
    tally.add(false, false);
  };
  add(method);
  for (const Field field : request.fields.all()) {
    for (std::string_view list = overrides_method(field.name) ? field.value : ""; !list.empty();) {
      add(trim(take_until(list, ',')));
    }
  }
  return tally.result();
}

Met header_met(std::string_view name, std::string_view wanted, const Head& request) {
  if (name == "upgrade" && !request.upgrade.empty()) {
    return request.upgrade == wanted ? Met::always : Met::sometimes;
  }
  ConditionTally tally;
  std::string joined;
  for (const Field field : request.fields.all()) {
    if (reads_as(field.name, name)) {
      tally.add(field.value == wanted, equal_ignoring_case(field.value, wanted));
      joined.append(joined.empty() ? "" : ", ").append(field.value);
    }
  }
  tally.add(request.fields.find(name) == wanted, !joined.empty() && joined == wanted);
  return tally.result();
}

std::string_view bare_parameter_name(std::string_view name) {
  return trim(name.substr(0, std::min(name.find('['), name.find('\0'))));
}

Met parameter_met(std::string_view name, std::string_view wanted, std::string_view query) {
  ConditionTally tally;
  bool spelt_exactly = false;
  const auto add = [&](std::string_view parameter) {
    const std::string key = form_decode(take_until(parameter, '='));
    if (key != name && !reads_as(bare_parameter_name(percent_decode(key)), name)) {
      return false;
    }
    const std::string value = form_decode(parameter);
    tally.add(value == wanted, equal_ignoring_case(trim(value), wanted) || parameter == wanted ||
                                   percent_decode(value) == wanted);
    return key == name;
  };
  while (!query.empty()) {
    std::string_view parameter = take_until(query, '&');
    spelt_exactly = add(parameter) || spelt_exactly;
    if (parameter.find(';') != std::string_view::npos) {
      while (!parameter.empty()) {
        add(take_until(parameter, ';'));
      }
    }
  }
  tally.add(spelt_exactly && tally.result() == Met::always, false);
  return tally.result();
}

}  // namespace

Met conditions_met(const config::Route& route, std::string_view method, const Head& request) {
  Met met = route.methods.empty() ? Met::always : methods_met(route, method, request);
  for (const auto& [name, value] : route.headers) {
    met = std::min(met, header_met(name, value, request));
  }
  for (const auto& [name, value] : route.query) {
    met = std::min(met, parameter_met(name, value, query_of(request.target)));
  }
  return met;
}

size_t cost_of_conditions(const config::Route& route, const Head& request) {
  return 1 + ((route.methods.size() + route.headers.size()) * request.fields.count()) +
         (route.query.size() * request.target.size());
}

}  // namespace rouse::proxy
