#include "app/serve.h"

#include <algorithm>
#include <csignal>
#include <list>
#include <optional>
#include <vector>

#include "activator/activator.h"
#include "app/admin/admin.h"
#include "app/connection_limits.h"
#include "app/listeners.h"
#include "app/reload/reloader.h"
#include "app/routes.h"
#include "app/shutdown.h"
#include "base/net/listen.h"
#include "base/net/resolver.h"
#include "base/process/limits.h"
#include "base/time/backoff.h"
#include "certs/keyring.h"
#include "config/model/config.h"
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

// The running program: the control loop, and all that hangs from it.
class Rouse final : Reloader::Target, Shutdown::Target, NonCopyable {
 public:
  explicit Rouse(const config::Config& config)
      : activator_(config, control_,
                   add_workers(workers_, config.workers ? *config.workers : usable_cpus(), shared_,
                               *keyring_, access_log_),
                   shared_.backend_connections),
        routes_(std::in_place, activator_, *keyring_, workers_, ready_),
        admin_(control_, admin_connections, activator_, workers_, shared_, ready_) {
    for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
      uv_signal_start(
          signals_.emplace_back(control_.open(uv_signal_init, this)).get(),
          [](uv_signal_t* handle, int got) { static_cast<Rouse*>(handle->data)->on_signal(got); },
          number);
    }
  }

  virtual ~Rouse() { stop_workers(); }

  // `file` is null if there is none to read again.
  void run(ConfigFile::Reading first, std::shared_ptr<ConfigFile> file) {
    start(prepare(first.settings, nullptr, *keyring_));
    if (file) {
      reloader_.emplace(control_, std::move(file), std::exchange(first, {}),
                        static_cast<Reloader::Target&>(*this), admin_.reloads());
    }
    control_.run();
  }

 private:
  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] bool has_cluster() const override { return activator_.cluster() != nullptr; }
  [[nodiscard]] std::shared_ptr<const certs::Keyring> keyring() const override { return keyring_; }

  void start(Setup setup) {
    listeners_ = Listeners(setup, workers_.size(), {});
    ListeningSockets admin =
        listen_on(resolve_now(setup.settings.config->admin.address).front(), 1);
    Log().info("admin on http://{}", admin.address.text());
    shared_.admin_port = admin.address.port;
    put_in_force(std::move(setup));
    admin_.listen(std::move(admin.sockets.front()), admin.address);
    watch_first_lists();
    for (proxy::Worker& worker : workers_) {
      worker.start();
    }
    log_listeners({}, listeners_.urls());
  }

  void apply(Setup setup, std::function<void()> on_in_force) override {
    Listeners listeners(setup, workers_.size(), listeners_);
    activator_.apply(*setup.settings.config);
    // From here on nothing can fail.
    const auto urls_before = std::exchange(listeners_, std::move(listeners)).urls();
    put_in_force(std::move(setup));
    after_workers([urls_before, urls = listeners_.urls(), on_in_force = std::move(on_in_force)] {
      log_listeners(urls_before, urls);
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
    admin_.configure(settings_.config, settings_.admin_token);
    for (size_t number = 0; proxy::Worker & worker : workers_) {
      worker.configure(settings_.config, listeners_.listen_sockets(number++, *keyring_));
    }
    routes_->configure(config, settings_.defaults, listeners_.https_port());
  }

  // Calls back once every worker has read the mail that it has now.
  void after_workers(const std::function<void()>& callback) {
    const auto awaited = std::make_shared<size_t>(workers_.size());
    for (proxy::Worker& worker : workers_) {
      worker.executor().post([this, awaited, callback] {
        control_.post([awaited, callback] {
          if (--*awaited == 0) {
            callback();
          }
        });
      });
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
    ready_ = routes_->synced() && activator_.synced();
    if (!ready_) {
      first_lists_timer_.start(first_lists_waits_.next());
    }
  }

  void on_signal(int number) {
    if (number != SIGHUP) {
      shutdown_.on_signal();
      return;
    }
    reopen_access_log();
    if (reloader_) {
      reloader_->reload_now();
    } else if (!shutdown_.begun()) {
      Log().warn("SIGHUP reloads nothing, since there is no configuration file to read again");
    }
  }

  [[nodiscard]] const config::Timeouts& timeouts() const override {
    return settings_.config->timeouts;
  }

  void step_down() override {
    reloader_.reset();
    first_lists_timer_.stop();
    ready_ = false;
    activator_.step_down();
  }

  [[nodiscard]] bool still_sent_connections() const override { return false; }

  void drain(std::function<void()> on_drained) override {
    listeners_ = {};
    const auto awaited = std::make_shared<size_t>(workers_.size());
    for (proxy::Worker& worker : workers_) {
      worker.drain([this, awaited, on_drained] {
        control_.post([awaited, on_drained] {
          if (--*awaited == 0) {
            on_drained();
          }
        });
      });
    }
  }

  void stop_serving() override {
    listeners_ = {};
    routes_.reset();
    stop_workers();
    admin_.report_stopped();
  }

  void stop_workers() {
    for (proxy::Worker& worker : workers_) {
      worker.stop();
    }
  }

  Settings settings_;
  std::shared_ptr<certs::Keyring> keyring_ = std::make_shared<certs::Keyring>();
  Listeners listeners_;
  std::atomic<bool> ready_ = false;
  Loop control_;
  proxy::SharedState shared_;
  proxy::AccessLog access_log_;
  // The services' gates use the workers' loops, and so must go first.
  std::list<proxy::Worker> workers_;
  activator::Activator activator_;
  std::optional<Routes> routes_;
  Admin admin_;
  std::optional<Reloader> reloader_;
  std::optional<Background<Descriptor>> reopening_;
  std::vector<UvHandle<uv_signal_t>> signals_;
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
  ConfigFile::Reading reading = file->read();
  if (!reading.errors.empty()) {
    throw std::runtime_error(reading.errors.front());
  }
  return reading;
}

}  // namespace

ExitCode serve(config::Loaded loaded) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A log has reached RLIMIT_FSIZE.
  const LogOutput log_output(loaded.config->log.level, loaded.config->log.format);
  try {
    const auto file = loaded.file ? std::make_shared<ConfigFile>(*loaded.file) : nullptr;
    ConfigFile::Reading first = first_reading(std::exchange(loaded, {}), file.get());
    Rouse rouse(*first.settings.config);
    rouse.run(std::move(first), file);
  } catch (const std::runtime_error& error) {
    Log().error("{}", error.what());
    return exit_failure;
  }
  return exit_success;
}

}  // namespace rouse::app
