#include "activator/busy/asked.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "activator/busy/exposition.h"
#include "activator/busy/subject_check.h"
#include "activator/busy/verdicts.h"
#include "activator/probe/backend_request.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// Sends a GET to each subject. A tenant reads the details, in Events, and may have aimed its
// endpoints at what only rouse can reach, so for a tenant they repeat nothing of a body.
class AskedCheck : public SubjectCheck {
 protected:
  AskedCheck(CheckContext& context, const config::Service& service, std::string_view name,
             std::string path, size_t body_limit)
      : SubjectCheck(context.loop, name, instant_traits(), most_asked_at_once),
        http_(context.http),
        service_(service.name),
        of_pods_(std::holds_alternative<config::Kubernetes>(service.driver)),
        path_(std::move(path)),
        body_limit_(body_limit),
        tls_(service.tls.has_value()),
        server_name_(service.tls ? service.server_name() : std::nullopt),
        http2_(service.protocol == config::Protocol::http2),
        may_quote_(!service.tenancy) {}

  [[nodiscard]] bool may_quote() const { return may_quote_; }
  [[nodiscard]] std::string told(std::string_view outcome) const {
    return fmt::format("GET {} {}", without_secrets(path_), outcome);
  }

 private:
  static constexpr Duration timeout = 10s;
  static constexpr size_t most_asked_at_once = 32;  // Each may hold a whole body.

  [[nodiscard]] virtual Reading judge(std::string_view body, Instant asked) const = 0;

  Underway read_one(const Subject& subject, OnReading on_reading) final {
    const std::optional<SocketAddress> address = address_of(subject);
    if (!address) {
      on_reading(of_pods_
                     ? absent_reading(fmt::format("the Service of {} does not list pod {}",
                                                  service_, subject.replica.name))
                     : failed_reading(told("cannot be sent, since the backend has no address")));
      return nullptr;
    }
    if (address->port == 0 && !address->path) {
      on_reading(failed_reading(told("cannot be sent, since the pod has no containerPort")));
      return nullptr;
    }
    return std::make_shared<HttpClient::Call>(http_.send(
        request(*address),
        [this, asked = now(), on_reading = std::move(on_reading)](const HttpResponse& answer) {
          const std::optional<std::string> outcome = failure(answer);
          on_reading(outcome ? failed_reading(told(*outcome)) : judge(answer.body, asked));
        }));
  }

  [[nodiscard]] std::optional<SocketAddress> address_of(const Subject& subject) const {
    if (const auto own = subject.addresses.find(service_); own != subject.addresses.end()) {
      return own->second;
    }
    return subject.addresses.empty() ? subject.address : std::nullopt;
  }

  [[nodiscard]] HttpRequest request(SocketAddress address) const {
    HttpRequest get = backend_request(address, tls_, server_name_, path_);
    get.headers = {"User-Agent: rouse-probe"};
    get.own_connection = true;  // One left open would stall a backend that serves one at a time.
    get.http2 = http2_;
    get.timeout = timeout;
    get.response_limit = body_limit_;
    return get;
  }

  [[nodiscard]] std::optional<std::string> failure(const HttpResponse& answer) const {
    if (answer.status != 0 && answer.status / 100 != 2) {
      return fmt::format("answers {}", answer.status);
    }
    // libcurl's words may quote what it could not parse.
    if (answer.error == HttpResponse::Error::other && !may_quote_) {
      return fmt::format("gets no whole answer of at most {} bytes", body_limit_);
    }
    if (answer.error != HttpResponse::Error::none) {
      return "fails: " + answer.error_text;
    }
    return std::nullopt;
  }

  HttpClient& http_;
  std::string service_;
  bool of_pods_;
  std::string path_;
  size_t body_limit_;
  bool tls_;
  std::optional<std::string> server_name_;
  bool http2_;
  bool may_quote_;
};

class BusyPathCheck final : public AskedCheck {
 public:
  BusyPathCheck(CheckContext& context, const config::Service& service)
      : AskedCheck(context, service, "path", *service.busy.path, size_t{64} << 10) {}

 private:
  static std::string excerpt(std::string_view body) {
    constexpr size_t shown = 40;
    std::string text(body.substr(0, shown));
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    return body.size() > shown ? text + "..." : text;
  }

  [[nodiscard]] Reading judge(std::string_view body, Instant asked) const override {
    body = trim(without_byte_order_mark(body));
    if (body == "idle" || body == "false" || body == "0") {
      return idle_reading(asked);
    }
    return busy_reading(asked, told(may_quote() ? fmt::format(R"(answers "{}")", excerpt(body))
                                                : "does not answer idle"));
  }
};

class BusyMetricCheck final : public AskedCheck {
 public:
  BusyMetricCheck(CheckContext& context, const config::Service& service)
      : AskedCheck(context, service, "metric", service.busy.metric->path,
                   service.tenancy ? size_t{1} << 20 : size_t{16} << 20),
        metric_(*service.busy.metric) {}

 private:
  [[nodiscard]] Reading judge(std::string_view body, Instant asked) const override {
    std::optional<double> sum;
    const auto problem = for_each_series(body, metric_.name, [&sum](const ExposedSeries& series) {
      sum = sum.value_or(0) + series.value;
    });
    if (problem) {
      return failed_reading(told("answers, but " + *problem));
    }
    if (!sum) {
      return failed_reading(told("has no series " + metric_.name));
    }
    if (std::isnan(*sum)) {
      return failed_reading(told("has no number for " + metric_.name));
    }
    if (*sum <= metric_.above) {
      return idle_reading(asked);
    }
    return busy_reading(asked, may_quote()
                                   ? fmt::format("{} {} > {}", metric_.name, *sum, metric_.above)
                                   : fmt::format("{} > {}", metric_.name, metric_.above));
  }

  config::BusyMetric metric_;
};

}  // namespace

std::unique_ptr<Check> make_path_check(CheckContext& context, const config::Service& service) {
  return service.busy.path ? std::make_unique<BusyPathCheck>(context, service) : nullptr;
}

std::unique_ptr<Check> make_metric_check(CheckContext& context, const config::Service& service) {
  return service.busy.metric ? std::make_unique<BusyMetricCheck>(context, service) : nullptr;
}

}  // namespace rouse::activator
