#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/text/text.h"
#include "config/ports/numbering.h"
#include "config/ports/record.h"
#include "config/ports/slice_plan.h"
#include "fuzz/target.h"

namespace rouse::fuzz {

// The input is the ConfigMap's values, with "|" between them.
void port_record(std::string_view input) {
  using namespace config::ports;
  Record::Texts data;
  for (const char* key : {"version", "last", "numbers", "replicas"}) {
    data[key] = take_until(input, '|');
  }
  auto record = Record::read(data);
  if (!record) {
    return;
  }
  require(Record::read(record->write()) == record,
          "a record that is written out again is read as the same");

  const View view{.services = {{{"a", "api"}, {.uid = "u", .ports = {{.name = "http"}}}}}};
  assign_numbers(*record, view, {.first = 100, .last = 109}, {});
  for (const SliceChange& change : plan_slices(*record, view)) {
    const Slice& slice = change.content.value();
    const uint16_t number = slice.ports.at(0).number;
    require(record->numbers.at(number).port == PortKey{"a", "u", "http"},
            "a slice has its own port's number");
    for (const Ip& address : slice.addresses) {
      const auto listens = [&](const Replica& each) {
        return each.beacon.ip == address && each.listening.contains(number);
      };
      require(std::ranges::any_of(record->replicas, listens), "a slice lists only listeners");
    }
  }
}

}  // namespace rouse::fuzz
