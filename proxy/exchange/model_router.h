#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/memory/pooled.h"
#include "proxy/exchange/body_scan.h"
#include "proxy/exchange/screening.h"
#include "proxy/routing/router.h"

namespace rouse::proxy {

// Finds the route of a request under a path with models: it screens the client, scans the body and
// looks up the name. It answers a request for the list itself. The request has no ticket meanwhile.
class ModelRouter final : public Pooled, Screening::Handler, BodyScan::Handler, NonCopyable {
 public:
  // Any callback may end() it.
  class Handler {
   public:
    // `screened` is null, or the run of the `auth` that has been left out of the route.
    virtual void on_routed(const Router::Match& match, FilterRun* screened) = 0;
    virtual void on_refused(LocalReply reply) = 0;
    // The backend should be sent what it can take of the scan's rest.
    virtual void on_rest_due() = 0;

   protected:
    ~Handler() = default;
  };

  ModelRouter(WorkerContext& context, ModelOffer offer, Request& request, RequestBody& body,
              Stream& client, Handler& handler);

  void start();
  void end();

  BodyScan& scan() { return scan_; }
  [[nodiscard]] const BodyScan& scan() const { return scan_; }
  // As the client has given it. Empty if it has given none so far.
  [[nodiscard]] std::string_view name() const { return name_; }
  // For a reply of rouse's own. Once there is a route, its filters see to that.
  void filter_response(Head& response);

 private:
  void on_screened() override;
  void on_scanned() override;
  void on_scan_failed(LocalReply reply) override { handler_.on_refused(std::move(reply)); }
  void on_rest_due() override { handler_.on_rest_due(); }

  void list_models(std::string_view name);
  void route_by_query();
  void route_by_name();
  void route_to(const ModelSet::Model& model);
  void follow(const Router::Match& match, FilterRun* screened);
  void refuse_unknown();
  void refuse_ambiguous();

  WorkerContext& context_;
  Request& request_;
  RequestBody& body_;
  Handler& handler_;
  std::shared_ptr<const RouteTable> table_;  // That of the head's arrival.
  ModelOffer offer_;
  Screening screening_;
  BodyScan scan_;
  Text name_;
  std::string detail_;
  bool named_in_body_ = false;
  bool routed_ = false;
};

}  // namespace rouse::proxy
