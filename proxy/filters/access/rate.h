#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "config/model/access.h"
#include "proxy/filters/access/rate_table.h"
#include "proxy/filters/filter.h"

namespace rouse::proxy {

// `rate`. Its counts are in the table, so they outlive it.
class RateLimit final : public Filter {
 public:
  RateLimit(std::shared_ptr<RateTable> table, std::string_view scope, const config::Rate& rate)
      : table_(std::move(table)), limit_(scope, {&rate, 1}) {}

  Verdict on_request(Request& request, Context& context) const override;
  void refund(const Request& request) const override { table_->give_back(limit_, request.client); }

 private:
  std::shared_ptr<RateTable> table_;
  RateTable::Limit limit_;
};

}  // namespace rouse::proxy
