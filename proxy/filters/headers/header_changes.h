#pragma once

#include "proxy/filters/filter.h"

// Each reads its changes from the request's route.
namespace rouse::proxy {

class RequestHeaders final : public Filter {
 public:
  Verdict on_request(Request& request, Context& context) const override;
};

// It fills in its values before any other filter has changed the request.
class ResponseHeaders final : public Filter {
 public:
  Verdict on_request(Request& request, Context& context) const override;
  void on_response(const Request& request, Head& response, Context& context) const override;
};

// The changes for the service that a split has chosen, in both directions.
class ShareHeaders final : public Filter {
 public:
  Verdict on_request(Request& request, Context& context) const override;
  void on_response(const Request& request, Head& response, Context& context) const override;
};

}  // namespace rouse::proxy
