#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "config/model/access.h"
#include "proxy/filters/access/address_set.h"
#include "proxy/filters/access/rate_table.h"
#include "proxy/filters/filter.h"

namespace rouse::proxy {

// ingress-nginx's limit-* annotations. The routes of one scope must share one of these.
class NginxLimiter final : public Filter {
 public:
  NginxLimiter(std::shared_ptr<RateTable> table, std::string_view scope,
               const config::NginxLimits& limits);

  Verdict on_request(Request& request, Context& context) const override;
  void refund(const Request& request) const override { table_->give_back(rates_, request.client); }

 private:
  class Counted;

  [[nodiscard]] bool enter(const Ip::Bytes& client) const;
  void leave(const Ip::Bytes& client) const;

  std::shared_ptr<RateTable> table_;
  RateTable::Limit rates_;
  std::optional<uint32_t> requests_at_once_;
  AddressSet exempt_;
  mutable std::mutex mutex_;
  mutable std::map<Ip::Bytes, uint32_t> in_flight_;  // Only the clients that have a request.
};

}  // namespace rouse::proxy
