#include "app/serve.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <list>
#include <optional>
#include <vector>

#include "activator/activator.h"
#include "app/acme_io.h"
#include "app/admin/admin.h"
#include "app/connection_limits.h"
#include "app/listeners.h"
#include "app/reload/reloader.h"
#include "app/routes.h"
#include "app/shutdown.h"
#include "app/upgrade/former_settings.h"
#include "app/upgrade/succession.h"
#include "base/memory/heap.h"
#include "base/net/listen.h"
#include "base/net/resolver.h"
#include "base/process/limits.h"
#include "base/process/private_capability.h"
#include "base/time/backoff.h"
#include "certs/acme/challenges.h"
#include "certs/acme/manager.h"
#include "certs/keyring.h"
#include "config/model/config.h"
#include "config/ports/publisher.h"
#include "proxy/worker.h"

namespace rouse::app {
namespace {

std::vector<Executor*> add_workers(std::list<proxy::Worker>& workers, size_t count,
                                   proxy::SharedState& shared, const certs::Keyring& keyring,
                                   proxy::AccessLog& access_log) {
  std::vector<Executor*> executors;
  while (executors.size() < count) {
    executors.push_back(&workers.emplace_back(shared, keyring, access_log).executor());
  }
  return executors;
}

void log_listeners(const std::vector<std::string>& before, const std::vector<std::string>& now) {
  for (const std::string& url : before) {
    if (std::ranges::count(now, url) == 0) {
      Log().info("no longer accepting on {}", url);
    }
  }
  for (const std::string& url : now) {
    if (std::ranges::count(before, url) == 0) {
      Log().info("listening on {}", url);
    }
  }
}

// A function to be called `count` times on one thread. The last call is passed on.
std::function<void()> countdown(size_t count, std::function<void()> callback) {
  return [left = std::make_shared<size_t>(count), callback = std::move(callback)] {
    if (--*left == 0) {
      callback();
    }
  };
}

// The running program: the control loop, and all that hangs from it.
class Rouse final : Reloader::Target, Shutdown::Target, Succession::Target, NonCopyable {
 public:
  Rouse(const std::shared_ptr<const config::Config>& config, Origin& origin,
        std::shared_ptr<certs::Keyring> keyring)
      : origin_(origin),
        keyring_(std::move(keyring)),
        activator_(config, control_,
                   add_workers(workers_, config->workers ? *config->workers : usable_cpus(),
                               shared_, *keyring_, access_log_),
                   shared_.backend_connections),
        routes_(std::in_place, activator_, *keyring_, workers_, ready_, [this] { give_sockets(); }),
        admin_(control_, admin_connections, activator_, workers_, shared_, ready_) {
    admin_.show_certificates([this] { return acme_.statuses(); });
    admin_.show_gateways([this] { return routes_->gateway_services(); });
    admin_.show_routes([this](const std::string& service) {
      return routes_to(service, settings_.config, routes_ ? routes_->of_cluster() : nullptr);
    });
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGUSR2}) {
      uv_signal_start(
          signals_.emplace_back(control_.open(uv_signal_init, this)).get(),
          [](uv_signal_t* handle, int got) { static_cast<Rouse*>(handle->data)->on_signal(got); },
          number);
    }
    admin_.on_reload([this](const Reply& reply) { reload_and_tell(reply); });
    admin_.on_upgrade([this](const Reply& reply) {
      succession_.upgrade([reply](const message::Ready& ready, const auto& failure) {
        reply(failure ? json_error(409, *failure) : json_upgraded(ready.pid, ready.release));
      });
    });
  }

  ~Rouse() { stop_workers(); }

  // `handover` is null unless it takes over from another process.
  void start(Setup setup, const Handover* handover) {
    const Listeners inherited = handover != nullptr
                                    ? Listeners(handover->listeners, handover->activated)
                                    : Listeners({}, origin_.systemd.take_sockets());
    listeners_ = Listeners(setup, workers_.size(), inherited);
    open_admin_port(setup.settings.config->admin.address, handover);
    if (handover != nullptr) {
      succession_.take_over_services(*handover);
      keyring_->acme_challenges().take_over(handover->acme_answers);
    }
    put_in_force(std::move(setup));
    admin_.listen(admin_port_.socket, admin_port_.bound);
    if (handover != nullptr) {
      succession_.confirm(*handover);
    }
    watch_first_lists();
    for (proxy::Worker& worker : workers_) {
      worker.start();
    }
    announce_addresses();
    if (handover == nullptr) {
      origin_.systemd.notify("READY=1");
    }
  }

  // `file` is null if there is none to read again.
  ExitCode run(ConfigFile::Reading first, std::shared_ptr<ConfigFile> file) {
    if (file) {
      reloader_.emplace(control_, std::move(file), std::exchange(first, {}),
                        static_cast<Reloader::Target&>(*this), admin_.reloads());
    }
    control_.run();
    succession_.predecessors().announce_exit();
    const OldGeneration* old = succession_.old_generation();
    return old != nullptr && old->failed() ? exit_failure : exit_success;
  }

 private:
  struct AdminPort {
    SocketAddress asked;
    SocketAddress bound;
    std::shared_ptr<const Descriptor> socket;
  };

  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] bool has_cluster() const override { return activator_.cluster() != nullptr; }
  [[nodiscard]] std::shared_ptr<const certs::Keyring> keyring() const override { return keyring_; }

  void open_admin_port(const HostPort& address, const Handover* handover) {
    const SocketAddress asked = resolve_now(address).front();
    AdminPort before;
    if (handover != nullptr) {
      before = {.asked = handover->admin.asked,
                .bound = handover->admin.bound,
                .socket = std::make_shared<const Descriptor>(handover->admin.sockets.at(0))};
    }
    if (before.socket && (before.asked == asked || before.bound == asked)) {
      admin_port_ = before;
    } else if (const auto activated = listeners_.activated_at(asked); !activated.empty()) {
      admin_port_ = {.asked = asked, .bound = asked, .socket = activated.front()};
    } else {
      auto [bound, sockets] = listen_on(asked, 1);
      admin_port_ = {.asked = asked,
                     .bound = bound,
                     .socket = std::make_shared<const Descriptor>(std::move(sockets.front()))};
    }
    shared_.admin_port = admin_port_.bound.port;
  }

  void announce_addresses() const {
    Log().info("admin on http://{}", admin_port_.bound.text());
    log_listeners({}, listeners_.urls());
    for (const SocketAddress& address : listeners_.unused_activated()) {
      if (address.port != admin_port_.bound.port) {
        Log().warn("systemd listens on {}, but no listener has that address", address.text());
      }
    }
  }

  void apply(Setup setup, std::function<void()> on_in_force) override {
    Listeners listeners(setup, workers_.size(), listeners_);
    activator_.apply(*setup.settings.config);
    // From here on nothing can fail.
    origin_.systemd.notify_reloading();
    const auto urls_before = std::exchange(listeners_, std::move(listeners)).urls();
    put_in_force(std::move(setup));
    after_workers(
        [this, urls_before, urls = listeners_.urls(), on_in_force = std::move(on_in_force)] {
          log_listeners(urls_before, urls);
          if (reloader_) {
            origin_.systemd.notify("READY=1");
          }
          on_in_force();
        });
  }

  void put_in_force(Setup setup) {
    settings_ = std::move(setup.settings);
    const config::Config& config = *settings_.config;
    LogOutput::configure(config.log.level, config.log.format);
    access_log_.set_format(config.log.format);
    if (setup.access_log) {
      reopening_.reset();
      access_log_.redirect(std::move(*setup.access_log));
    }
    const auto [clients, backends] =
        connection_limits(config, workers_.size(), raise_descriptor_limit());
    shared_.client_connections.set_limit(clients);
    shared_.backend_connections.set_limit(backends);
    const size_t buffer_bytes = config.limits.buffer_bytes.value_or(affordable_buffer_bytes());
    shared_.buffers.set(buffer_bytes);
    // Held requests must leave room for those that are being served.
    activator_.limit_holding(clients, std::min(config.limits.held_bytes, buffer_bytes / 2));
    keyring_->adopt(std::move(setup.keys));
    acme_.configure(keyring_->acme_plan());
    admin_.configure(settings_.config, settings_.admin_token);
    give_sockets();
    routes_->configure(settings_.config, settings_.defaults, listeners_.https_port());
  }

  void give_sockets() {
    for (size_t number = 0; proxy::Worker & worker : workers_) {
      std::vector<proxy::ListenSocket> sockets = routes_->private_sockets();
      std::ranges::move(listeners_.listen_sockets(number++, *keyring_),
                        std::back_inserter(sockets));
      worker.configure(settings_.config, std::move(sockets));
    }
  }

  // Calls back once every worker has read the mail that it has now.
  void after_workers(const std::function<void()>& callback) {
    const auto count = countdown(workers_.size(), callback);
    for (proxy::Worker& worker : workers_) {
      worker.executor().post([this, count] { control_.post(count); });
    }
  }

  // Apart from the reload, since logs must be rotated even while the file is at fault.
  void reopen_access_log() {
    if (settings_.config->log.access != config::Logging::Access::file) {
      return;
    }
    reopening_.emplace(
        control_,
        [log = settings_.config->log] {
          try {
            return proxy::AccessLog::open(log);
          } catch (const std::system_error& error) {
            Log().error("{}; it goes on in the file that is open", error.what());
            return Descriptor();
          }
        },
        [this](Descriptor file) {
          if (file) {
            access_log_.redirect(std::move(file));
          }
        });
  }

  void watch_first_lists() {
    const bool synced = routes_->synced() && activator_.synced();
    config::ports::Publisher* publisher = routes_->publisher();
    if (synced && publisher != nullptr) {
      publisher->join();
    }
    // A rolling update stops an old replica once this one is ready, so slices must list it first.
    ready_ = synced && (publisher == nullptr || publisher->joined());
    if (!ready_) {
      first_lists_timer_.start(first_lists_waits_.next());
    }
  }

  void on_signal(int number) override {
    if (OldGeneration* old = succession_.old_generation()) {
      old->on_signal(number);
      return;
    }
    OrderLog::note_signal(number);
    if (number == SIGUSR2) {
      succession_.upgrade([](const auto&... /*outcome*/) {});
    } else if (number == SIGHUP) {
      reload();
    } else {
      shutdown_.on_signal();
    }
  }

  void stop() override {
    if (!shutdown_.begun()) {
      shutdown_.on_signal();
    }
  }

  void reload() {
    reopen_access_log();
    if (reloader_) {
      reloader_->reload_now();
    } else if (!shutdown_.begun()) {
      Log().warn("SIGHUP reloads nothing, since there is no configuration file to read again");
    }
  }

  void reload_and_tell(const Reply& reply) {
    reopen_access_log();
    if (!reloader_) {
      reply(json_error(409, shutdown_.begun() ? "rouse is exiting"
                                              : "rouse has no configuration file to read again"));
      return;
    }
    reloader_->reload_now([reply](const Reloader::Outcome& outcome) {
      reply(outcome.errors.empty()
                ? json_reloaded(outcome.summary, outcome.warnings)
                : json_error(409, fmt::to_string(fmt::join(outcome.errors, "\n"))));
    });
  }

  [[nodiscard]] const config::Timeouts& timeouts() const override {
    return settings_.config->timeouts;
  }

  // Ends what only the process in charge does.
  void stop_managing() {
    acme_.stop();
    reloader_.reset();
    first_lists_timer_.stop();
  }

  void step_down() override {
    succession_.call_off_upgrade();
    origin_.systemd.notify("STOPPING=1");
    stop_managing();
    ready_ = false;
    activator_.step_down();
    if (config::ports::Publisher* publisher = routes_->publisher()) {
      publisher->leave(timeouts().linger);
    }
  }

  [[nodiscard]] bool still_sent_connections() const override {
    const config::ports::Publisher* publisher = routes_->publisher();
    return publisher != nullptr && !publisher->has_left();
  }

  void drain(std::function<void()> on_drained) override {
    listeners_ = {};
    routes_->close_private_ports();
    const auto count = countdown(workers_.size() + 1, std::move(on_drained));
    for (proxy::Worker& worker : workers_) {
      worker.drain([this, count] { control_.post(count); });
    }
    succession_.predecessors().drain(count);
  }

  void stop_serving() override {
    listeners_ = {};
    routes_.reset();
    stop_workers();
    admin_.report_stopped();
    access_log_.redirect({});
    succession_.predecessors().stop_serving();
  }

  [[nodiscard]] std::string objection_to_upgrade() const override {
    const config::Cluster& cluster = settings_.config->cluster;
    if (shutdown_.begun()) {
      return "rouse is exiting";
    }
    if (cluster.peers || cluster.serves_tenants()) {
      return "with cluster.peers, cluster.ingress_class or cluster.advertise, rouse is upgraded by "
             "replacing its replicas one by one";
    }
    if (!reloader_ && std::ranges::count(origin_.arguments, "--") == 0) {
      return "the configuration came from a pipe, which cannot be read again";
    }
    return {};
  }

  void add_own_part_to(Handover& handover) const override {
    handover.acme_answers = keyring_->acme_challenges().hand_over();
    listeners_.add_to(handover);
    handover.admin = {.asked = admin_port_.asked,
                      .bound = admin_port_.bound,
                      .sockets = {admin_port_.socket->get()}};
  }

  void make_way(std::function<void()> on_drained) override {
    const auto count = countdown(workers_.size() + 1, std::move(on_drained));
    admin_.make_way(count);  // First, so that it passes on a reload that is broken off.
    stop_managing();
    listeners_ = {};
    admin_port_ = {};
    for (proxy::Worker& worker : workers_) {
      worker.make_way([this, count] { control_.post(count); });
    }
  }

  void stop_workers() {
    for (proxy::Worker& worker : workers_) {
      worker.stop();
    }
  }

  Origin& origin_;
  Settings settings_;
  std::shared_ptr<certs::Keyring> keyring_;
  Listeners listeners_;
  AdminPort admin_port_;
  std::atomic<bool> ready_ = false;
  Loop control_;
  proxy::SharedState shared_;
  proxy::AccessLog access_log_;
  // The services' gates use the workers' loops, and so must go first.
  std::list<proxy::Worker> workers_;
  activator::Activator activator_;
  std::optional<Routes> routes_;
  AcmeIo acme_io_{control_};
  certs::acme::Manager acme_{acme_io_, keyring_->acme_certificates(), keyring_->acme_challenges()};
  Admin admin_;
  std::optional<Reloader> reloader_;
  std::optional<Background<Descriptor>> reopening_;
  std::vector<UvHandle<uv_signal_t>> signals_;
  Succession succession_{control_, activator_, origin_, *this};
  Shutdown shutdown_{control_, activator_, shared_.cuts, *this};
  Backoff first_lists_waits_{5ms, 250ms};
  Timer first_lists_timer_{control_, [this] { watch_first_lists(); }};
};

// A file is read once more, now under watch, or a change made just now would never be noticed.
ConfigFile::Reading first_reading(config::Loaded loaded, ConfigFile* file) {
  if (file == nullptr) {
    return {
        .settings = {.config = std::make_shared<const config::Config>(std::move(*loaded.config)),
                     .defaults = std::move(loaded.defaults)}};
  }
  loaded = {};  // Or two trees of the file would be in memory at once.
  ConfigFile::Reading reading = file->read();
  if (!reading.errors.empty()) {
    throw std::runtime_error(reading.errors.front());
  }
  return reading;
}

}  // namespace

ExitCode serve(config::Loaded loaded, std::vector<std::string> arguments) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A log has reached RLIMIT_FSIZE.
  configure_heap();
  keep_nice_capability_private();
  Origin origin(std::move(arguments));
  const LogOutput log_output(loaded.config->log.level, loaded.config->log.format);
  std::optional<Rouse> rouse;  // Outside the block, so that a failed upgrade destroys nothing.
  try {
    const auto file = loaded.file ? std::make_shared<ConfigFile>(*loaded.file) : nullptr;
    ConfigFile::Reading first = first_reading(std::exchange(loaded, {}), file.get());
    const auto keyring = std::make_shared<certs::Keyring>();
    Setup setup = prepare(first.settings, nullptr, *keyring);
    const Handover* handover = origin.inheritance ? &origin.inheritance->receive() : nullptr;
    if (handover != nullptr) {
      rouse.emplace(std::make_shared<const config::Config>(
                        with_former_settings(*first.settings.config, handover->services)),
                    origin, keyring);
    } else {
      rouse.emplace(first.settings.config, origin, keyring);
    }
    rouse->start(std::move(setup), handover);
    return rouse->run(std::move(first), file);
  } catch (const std::exception& error) {
    if (origin.inheritance) {
      origin.inheritance->give_up(error.what());
    }
    Log().error("{}", error.what());
    return exit_failure;
  }
}

}  // namespace rouse::app
