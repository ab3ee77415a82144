#include "activator/probe/prober.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "activator/probe/backend_request.h"
#include "activator/probe/other_ports.h"
#include "activator/probe/port_owner.h"
#include "activator/probe/proxied_connection.h"
#include "activator/probe/ready_command.h"
#include "activator/probe/tcp_probe.h"
#include "base/event/background.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/model/protocol.h"

namespace rouse::activator {
namespace {

// How many addresses this thread's loop is probing.
int64_t& probed_addresses() {
  thread_local int64_t count = 0;
  return count;
}

// Hundreds of backends that start together would be probed all the time, with the CPU that they
// need to start. So together they get about 5,000 tries a second, but no wake is over a tenth
// longer.
Duration pause_in_a_crowd(Duration waited) {
  return std::min<Duration>(probed_addresses() * 200us, waited / 10);
}

// Pauses grow with the time waited, so they add a fixed small share to any wake. An HTTP request
// costs a starting backend more than a refused connection, and usually a line in its log.
Duration pause_when_closed(Duration waited) {
  return std::max(std::clamp<Duration>(waited / 500, 1ms, 50ms), pause_in_a_crowd(waited));
}
Duration pause_when_unready(Duration waited) {
  return std::max(std::clamp<Duration>(waited / 500, 2ms, 100ms), pause_in_a_crowd(waited));
}
// The kernel would repeat a lost SYN only after 1, 3, 7... seconds.
Duration pause_when_silent(Duration waited) {
  return std::max<Duration>(pause_when_closed(waited), 20ms);
}

bool answer_passes(const Probe& probe, const HttpResponse& answer) {
  const int status = answer.status;
  if (probe.kind == Probe::Kind::get) {
    return status / 100 == 2 || (status / 100 == 3 && probe.redirect_passes);
  }
  // Some gRPC servers refuse a HEAD by resetting its stream, which shows that they are up.
  return status == 0 ? answer.error == HttpResponse::Error::stream_reset
                     : status < 502 || status > 504;
}

HttpRequest probe_request(const Probe& probe, SocketAddress address) {
  HttpRequest request = backend_request(address, probe.tls, probe.server_name, probe.path);
  request.method = probe.kind == Probe::Kind::get ? "GET" : "HEAD";
  request.headers = probe.headers;
  request.status_only = true;
  request.http2 = probe.protocol == config::Protocol::http2;
  request.connect_timeout = 100ms;
  if (std::ranges::none_of(probe.headers, [](std::string_view header) {
        return equal_ignoring_case(take_until(header, ':'), "user-agent");
      })) {
    request.headers.emplace_back("User-Agent: rouse-probe");
  }
  return request;
}

}  // namespace

// The probing of one address: cheap TCP probes until it accepts, and only then HTTP.
class Prober::Target : NonCopyable {
 public:
  Target(Prober& prober, SocketAddress address)
      : prober_(prober),
        address_(address),
        dialled_{.ip = address.ip,
                 .port = prober.probe_.port.value_or(address.port),
                 .path = address.path},
        request_(probe_request(prober.probe_, dialled_)),
        result_(dialled_.text() + " does not answer"),
        next_try_(prober.loop_, [this] { accepts_ ? ask() : tcp_probe(); }) {
    next_try_.start_soon();
    if (prober.probe_.supervisor && prober.targets_.empty()) {
      other_ports_.emplace(prober.loop_, *prober.probe_.supervisor, address);
    }
    ++probed_addresses();
  }
  ~Target() { --probed_addresses(); }

  [[nodiscard]] bool accepts() const { return accepts_; }
  [[nodiscard]] const std::string& result() const { return result_; }

 private:
  [[nodiscard]] Duration waited() const { return prober_.loop_.now() - prober_.began_; }

  void tcp_probe() {
    // The first stays open, since a distant backend may take longer than any pause to answer.
    std::optional<TcpProbe>& tcp_probe = first_tcp_probe_ ? latest_tcp_probe_ : first_tcp_probe_;
    if (latest_tcp_probe_) {
      result_ = dialled_.text() + " does not answer";
    }
    tcp_probe.emplace(dialled_);
    if (tcp_probe->result() != EINPROGRESS) {
      on_probed(*tcp_probe);
      return;
    }
    tcp_probe->await(prober_.loop_, [this, &tcp_probe](int /*result*/) { on_probed(*tcp_probe); });
    next_try_.start(pause_when_silent(waited()));
  }

  void on_probed(TcpProbe& ended) {
    const int error = ended.result();
    Descriptor socket = ended.take_socket();
    first_tcp_probe_.reset();
    latest_tcp_probe_.reset();
    next_try_.stop();
    if (error != 0) {
      result_ = describe_failure(error);
      next_try_.start(pause_when_closed(waited()));
    } else if (prober_.probe_.kind == Probe::Kind::connect && prober_.probe_.via_proxy) {
      proxied_.emplace(prober_.loop_, std::move(socket),
                       [this](bool reached) { on_proxied(reached); });
    } else if (prober_.probe_.kind == Probe::Kind::connect) {
      check_owner();
    } else {
      socket = {};  // A server with one thread would wait on it.
      accepts_ = true;
      note("has not been answered yet");
      ask();
    }
  }

  std::string describe_failure(int error) {
    if (error == EPERM && dialled_.path.listener()) {
      return dialled_.text() + " is not a socket of the command's user";
    }
    if (error != ECONNREFUSED) {
      return fmt::format("{} cannot be reached: {}", dialled_.text(),
                         std::generic_category().message(error));
    }
    const std::string_view advice = other_ports_ ? other_ports_->advice() : "";
    return fmt::format("{} refuses connections{}{}", dialled_.text(), advice.empty() ? "" : "; ",
                       advice);
  }

  void on_proxied(bool reached) {
    proxied_.reset();
    if (reached) {
      check_owner();
    } else {
      result_ = dialled_.text() + " closes connections at once";
      next_try_.start(pause_when_unready(waited()));
    }
  }

  void ask() {
    call_ =
        prober_.client_.send(request_, [this](const HttpResponse& answer) { on_answer(answer); });
  }

  void on_answer(const HttpResponse& answer) {
    if (answer_passes(prober_.probe_, answer)) {
      check_owner();
      return;
    }
    note(answer.status != 0 ? fmt::format("answers {}", answer.status)
                            : "fails: " + answer.error_text);
    accepts_ = answer.status != 0 || answer.error == HttpResponse::Error::stream_reset ||
               answer.error == HttpResponse::Error::other;
    if (answer.error == HttpResponse::Error::timeout) {
      // A lost SYN, or else a distant backend or a slow TLS handshake, which need longer.
      request_.connect_timeout = std::min<Duration>(2 * request_.connect_timeout, 1min);
    }
    next_try_.start(pause_when_unready(waited()));
  }

  void check_owner() {
    // Nothing else can listen in a Unix socket's private folder.
    if (!prober_.probe_.supervisor || dialled_.path) {
      prober_.on_target_passed(address_);
      return;
    }
    owner_check_.emplace(
        prober_.loop_,
        [address = dialled_, supervisor = *prober_.probe_.supervisor] {
          return foreign_listener(address, supervisor);
        },
        [this](const std::string& stranger) {
          if (stranger.empty()) {
            prober_.on_target_passed(address_);
            return;
          }
          result_ = fmt::format("{} is taken by {}", dialled_.text(), stranger);
          next_try_.start(250ms);
        });
  }

  void note(std::string_view outcome) {
    result_ =
        fmt::format("{} {} {}", request_.method, without_secrets(prober_.probe_.path), outcome);
  }

  Prober& prober_;
  SocketAddress address_;
  SocketAddress dialled_;
  HttpRequest request_;
  bool accepts_ = false;
  std::string result_;
  std::optional<TcpProbe> first_tcp_probe_;
  std::optional<TcpProbe> latest_tcp_probe_;
  std::optional<ProxiedConnection> proxied_;
  HttpClient::Call call_;
  std::optional<Background<std::string>> owner_check_;
  std::optional<OtherPorts> other_ports_;  // Of a `process`, at its first address.
  Timer next_try_;
};

Prober::Prober(Loop& loop, HttpClient& client, const std::vector<SocketAddress>& addresses,
               Probe probe, std::function<void(SocketAddress)> on_pass)
    : loop_(loop),
      client_(client),
      probe_(std::move(probe)),
      on_pass_(std::move(on_pass)),
      began_(loop.now()) {
  for (const SocketAddress& address : addresses) {
    targets_.push_back(std::make_unique<Target>(*this, address));
  }
}

Prober::~Prober() = default;

const std::string& Prober::last_result() const {
  if (command_) {
    return command_->last_result();
  }
  const auto furthest = std::ranges::max_element(targets_, {}, &Target::accepts);
  return furthest == targets_.end() ? without_targets_ : (*furthest)->result();
}

void Prober::on_target_passed(SocketAddress address) {
  targets_.clear();
  if (probe_.command) {
    command_ =
        std::make_unique<ReadyCommand>(loop_, *probe_.command, [this, address] { pass(address); });
  } else {
    pass(address);
  }
}

void Prober::pass(SocketAddress address) {
  command_.reset();
  without_targets_ = address.text() + " is ready";
  std::exchange(on_pass_, nullptr)(address);
}

}  // namespace rouse::activator
