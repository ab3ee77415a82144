#include "activator/drivers/commands/commands.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <utility>

#include "activator/drivers/commands/command_run.h"
#include "activator/drivers/commands/pause_mark.h"
#include "activator/drivers/commands/status_checker.h"
#include "activator/drivers/local/local_driver.h"
#include "activator/drivers/local/local_port.h"
#include "activator/drivers/local/local_probe.h"
#include "activator/drivers/local/preflight.h"
#include "activator/drivers/local/visible_devices.h"
#include "activator/probe/prober.h"
#include "base/time/backoff.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// The values of the driver's enums, in their order. Handovers have them, so none is ever renamed.
constexpr std::array<std::string_view, 9> command_phases{"unknown",  "down",     "checking",
                                                         "starting", "opening",  "up",
                                                         "stopping", "doubting", "lingering"};
constexpr std::array<std::string_view, 3> command_origins{"started", "restarted", "found"};
constexpr std::array<std::string_view, 3> command_contacts{"none", "accepted", "survived_stop"};

template <typename Enum>
Enum value_named(const auto& names, const std::string& name) {
  const auto place = std::ranges::find(names, name);
  if (place == names.end()) {
    throw std::runtime_error("the commands driver has no state " + name);
  }
  return static_cast<Enum>(place - names.begin());
}

class CommandsDriver final : public LocalDriver {
 public:
  CommandsDriver(Loop& loop, HttpClient& http, const config::Service& service)
      : loop_(loop),
        http_(http),
        log_(service.name),
        settings_(std::get<config::Commands>(service.driver)),
        probe_(service),
        pause_mark_((settings_.directory / service.name / settings_.endpoint.text()).string()),
        checker_(loop, log_, settings_),
        next_step_(loop, [this] { take_next_step(); }),
        exit_timer_(loop, [this] { stop_delaying_exit(); }) {
    configure(service);
    check_at_start_up();
  }

  void configure(const config::Service& service) override {
    mended_.reset();
    use(std::get<config::Commands>(service.driver));
    reserved_.emplace(settings_.endpoint.port);
    probe_ = LocalProbe(service);
    protocol_ = service.protocol.value_or(config::Protocol::http1);
    start_timeout_ = service.ready.timeout;
    retention_ = service.scale.retention;
    pausable_ = service.doze.has_value();
    pooled_ = service.pool.has_value();
    publish_state();
  }

  void anticipate(const config::Service& service) override {
    const auto backend = [](const config::Commands& commands) {
      return std::tie(commands.start, commands.directory, commands.endpoint, commands.user);
    };
    const auto* next = std::get_if<config::Commands>(&service.driver);
    mended_.reset();
    if (next != nullptr && backend(*next) == backend(settings_)) {
      mended_ = *next;
      mended_->env = settings_.env;
      mended_->env_files = settings_.env_files;
    }
    if (mended_ && stop_failures_ > 0) {
      use(*mended_);
      publish_state();
    }
  }

  [[nodiscard]] Traits traits() const override { return {.owned = true}; }

  void assign_devices(const std::vector<Devices>& of_each) override {
    next_devices_.reset();
    if (!of_each.empty()) {
      next_devices_ = of_each.front();
    } else if (phase_ == Phase::lingering) {
      next_devices_ = devices_;  // It wakes in the room that it still holds.
    }
  }

  void resize(unsigned from, unsigned to, const std::vector<std::string>& /*victims*/) override {
    if (phase_ != Phase::unknown && from == size() && !shut_down_) {
      wanted_ = to > 0;
      failure_.reset();
      advance();
    }
  }

  void preflight(const std::function<void(std::optional<Failure>)>& callback) override {
    run_preflight(
        loop_,
        [settings = settings_]() -> std::optional<std::string> {
          const auto cause = why_cannot_run(settings.start, settings);
          return cause ? "commands.start: " + *cause : cause;
        },
        callback);
  }

  // Many a `status` calls a paused backend stopped, and connections would fill its queue.
  void set_dozing(bool dozing) override {
    if (std::exchange(dozing_, dozing) == dozing || phase_ != Phase::up) {
      return;
    }
    checker_.cancel();
    next_step_.stop();
    alive_at_ = loop_.now();
    if (!dozing) {
      misses_ > 0 && settings_.status ? consult_status() : next_step_.start(check_interval);
    }
  }

  void store_doze(const std::optional<DozeRecord>& record) override {
    const bool paused = record && record->complete;
    try {
      (paused && pooled_) ? pause_mark_.set() : pause_mark_.clear();
    } catch (const std::runtime_error& error) {
      log_.warn("the next rouse will not know that it is paused: {}", error.what());
    }
    found_doze_.reset();
    publish_state();
  }

  [[nodiscard]] std::optional<Invocation> invocation_for(
      const std::string& /*replica*/, const config::Command& command) const override {
    return invocation(command);
  }

  void give_up(const std::string& cause) override {
    if (!wanted_) {
      return;
    }
    if (phase_ == Phase::starting) {
      start_->cut_short();
    }
    fail({.cause = cause,
          .output = has_backend() && phase_ != Phase::checking ? start_output() : ""});
    advance();
  }

  void shut_down() override {
    shut_down_ = true;
    exit_timer_.start(exit_timeout);
    if (!running_command()) {
      drop_checks();
    }
  }

  [[nodiscard]] bool delays_exit() const override { return running_command(); }

  HandedBackends hand_over() override {
    return HandedCommands{
        .phase = std::string(command_phases.at(static_cast<size_t>(phase_))),
        .origin = std::string(command_origins.at(static_cast<size_t>(origin_))),
        .contact = std::string(command_contacts.at(static_cast<size_t>(contact_))),
        .wanted = wanted_,
        .runs = runs_,
        .addresses = checker_.addresses(),
        .silent_since = silent_since_,
        .stop_fault = stop_fault_,
        .stop_failures = stop_failures_,
        .start = start_ ? std::optional(start_->hand_over()) : std::nullopt,
        .stop = stop_ ? std::optional(stop_->hand_over()) : std::nullopt,
        .devices = devices_,
        .next_devices = next_devices_};
  }

  void take_over(const HandedBackends& backends) override {
    const auto* handed = std::get_if<HandedCommands>(&backends);
    if (handed == nullptr) {
      return;
    }
    origin_ = value_named<Origin>(command_origins, handed->origin);
    contact_ = value_named<Contact>(command_contacts, handed->contact);
    wanted_ = handed->wanted;
    runs_ = handed->runs;
    devices_ = handed->devices;
    next_devices_ = handed->next_devices;
    silent_since_ = handed->silent_since;
    stop_fault_ = handed->stop_fault;
    stop_failures_ = handed->stop_failures;
    if (handed->start) {
      start_.emplace(loop_, log_, *output(), start_order(), *handed->start,
                     std::bind_front(&CommandsDriver::on_start_ended, this));
    }
    if (handed->stop) {
      stop_.emplace(loop_, log_, *output(), stop_order(), *handed->stop,
                    std::bind_front(&CommandsDriver::on_stop_ended, this));
    }
    resume(value_named<Phase>(command_phases, handed->phase), handed->addresses);
    publish_state();
  }

  void let_go() override {
    shut_down_ = true;
    drop_checks();
    if (running_command()) {
      (phase_ == Phase::starting ? stop_ : start_).reset();
      (phase_ == Phase::starting ? start_ : stop_)->let_go([this] { phase_ = Phase::down; });
    } else {
      start_.reset();
      stop_.reset();
    }
  }

 private:
  enum class Phase : uint8_t {
    unknown,    // The first check is under way.
    down,       // Nothing of it runs.
    checking,   // Whether someone else has started it meanwhile. `start` follows.
    starting,   // `start` runs.
    opening,    // It has been started, and has not accepted a connection yet.
    up,         // It has accepted one.
    stopping,   // `stop` runs.
    doubting,   // A command has failed, and a check of what is left is under way.
    lingering,  // Some of it may be left, so `stop` will run unless it is wanted first.
  };
  // How the present run began, which decides what a failed wake does with it.
  enum class Origin : uint8_t {
    started,    // By `start`, when nothing ran. `stop` cleans up.
    restarted,  // By `start`, with no successful `stop` since the last run, which may be there yet.
    found,      // It ran before rouse wanted it. It may be at someone's work, so it is left alone.
  };
  // What connections have shown of the present run.
  enum class Contact : uint8_t {
    none,  // It has accepted none, or has been seen to end since.
    accepted,
    survived_stop,  // It still accepted them after `stop` had failed.
  };
  using Verdict = StatusChecker::Verdict;

  static constexpr Duration check_interval = 2s;
  // A backend that restarts by itself is closed for a moment.
  static constexpr unsigned misses_until_gone = 2;
  // How long a start waits to learn whether the backend runs. A machine that is off stays silent.
  static constexpr Duration status_check_timeout = 5s;
  static constexpr Duration endpoint_check_timeout = 200ms;
  static constexpr Duration exit_timeout = 30s;

  [[nodiscard]] unsigned size() const { return wanted_ ? 1 : 0; }
  [[nodiscard]] bool running_command() const {
    return phase_ == Phase::starting || phase_ == Phase::stopping;
  }
  [[nodiscard]] bool has_backend() const {
    return phase_ == Phase::checking || phase_ == Phase::starting || phase_ == Phase::opening ||
           phase_ == Phase::up;
  }
  [[nodiscard]] std::string start_output() { return start_ ? start_->output_tail() : ""; }

  void use(const config::Commands& settings) {
    const auto before = std::exchange(settings_, settings);
    if (before.stop != settings_.stop && std::exchange(stop_failures_, 0) > 0) {
      stop_retries_.reset();
      if (phase_ == Phase::lingering && !shut_down_) {
        next_step_.start_soon();
      }
    }
  }

  // Checks begin afresh, and no command starts before the loop has run.
  void resume(Phase phase, const std::vector<SocketAddress>& addresses) {
    if (phase == Phase::unknown) {
      return;
    }
    enter(phase);
    if (phase == Phase::checking) {
      check_before_start();
    } else if (phase == Phase::opening) {
      open();
    } else if (phase == Phase::up) {
      checker_.assume(addresses);
      note_alive();
    } else if (phase == Phase::doubting || phase == Phase::lingering) {
      stop_fault_.empty() ? linger(check_interval) : check_remains();
      resumption_.start_soon();
    }
  }

  // Takes the next step towards `wanted_`, unless a command or a check must end first.
  void advance() {
    if (shut_down_ && (wanted_ || phase_ == Phase::lingering)) {
      drop_checks();
    } else if (wanted_ && phase_ == Phase::down) {
      check_before_start();
    } else if (wanted_ && phase_ == Phase::lingering) {
      contact_ == Contact::survived_stop ? check_remains() : restart();
    } else if (!wanted_ && phase_ == Phase::checking) {
      enter(Phase::down);
    } else if (!wanted_ && (phase_ == Phase::opening || phase_ == Phase::up)) {
      failure_ ? clean_up() : stop();
    }
    publish_state();
  }

  void take_next_step() {
    if (phase_ == Phase::checking) {
      start(Origin::started);
      publish_state();
    } else if (phase_ == Phase::lingering) {
      end_lingering();
    } else {
      observe();
    }
  }

  void enter(Phase phase) {
    phase_ = phase;
    drop_checks();
  }

  void drop_checks() {
    next_step_.stop();
    first_connection_.reset();
    checker_.forget();
  }

  void fail(Failure failure) {
    wanted_ = false;
    ++exits_;
    failure_ = last_exit_ = std::move(failure);
  }

  void check_at_start_up() {
    checker_.find_backend([this](bool running) {
      if (pausable_) {
        checker_.tcp_probe([this, running](bool accepts) {
          accepts ? adopt_accepting(running) : end_first_check(running);
        });
      } else {
        end_first_check(running);
      }
    });
  }

  void end_first_check(bool running) {
    if (!running || !pausable_) {
      pause_mark_.clear();
    }
    wanted_ = running;
    running ? adopt() : enter(Phase::down);
    advance();
  }

  // An earlier rouse may have left it paused, so `status` has its say only after the resume. That
  // may be a request, so the endpoint is listed from the start.
  void adopt_accepting(bool running_by_status) {
    wanted_ = true;
    begin_found_run();
    note_alive();
    misses_ = running_by_status ? 0 : misses_until_gone - 1;
  }

  // Afterwards, what `start` has left could not be told from what was there. It runs either way,
  // since a part of the backend may be missing.
  void check_before_start() {
    begin_run();
    devices_ = next_devices_;
    enter(Phase::checking);
    next_step_.start((settings_.status ? status_check_timeout : 0s) + endpoint_check_timeout);
    checker_.find_backend(
        [this](bool running) {
          start(running ? Origin::found : Origin::started);
          publish_state();
        },
        status_check_timeout);
  }

  void begin_run() {
    ++runs_;
    found_doze_.reset();
    contact_ = Contact::none;
    stop_fault_.clear();
    stop_failures_ = 0;
    stop_retries_.reset();
  }

  // Without the mark it may still be paused, and an incomplete record has it resumed.
  void begin_found_run() {
    begin_run();
    next_devices_.reset();
    if (pausable_) {
      const std::string run = std::to_string(runs_);
      found_doze_ = {
          .id = "found-" + run, .complete = pause_mark_.is_set(), .replicas = {{run, ""}}};
    }
  }

  void adopt() {
    begin_found_run();
    open();
  }

  [[nodiscard]] Invocation invocation(const config::Command& command) const {
    return invocation_of(command, settings_, settings_.endpoint.port);
  }

  [[nodiscard]] CommandRun::Order start_order() const {
    return {"commands.start",
            invocation_of(settings_.start, with_visible_devices(settings_, devices_),
                          settings_.endpoint.port),
            start_timeout_};
  }

  [[nodiscard]] CommandRun::Order stop_order() const {
    return {"commands.stop", invocation(settings_.stop), settings_.timeout};
  }

  void restart() {
    begin_run();
    next_devices_.reset();  // The last run may still be on its devices.
    start(Origin::restarted);
  }

  void start(Origin origin) {
    origin_ = origin;
    enter(Phase::starting);
    start_.emplace(loop_, log_, *output(), start_order(),
                   [this](const std::optional<Failure>& failure) { on_start_ended(failure); });
    if (origin == Origin::found) {
      devices_.reset();
    }
  }

  void on_start_ended(const std::optional<Failure>& failure) {
    const bool awaited = wanted_ && !start_->was_cut_short();
    if (!failure) {
      open();
    } else if (awaited && origin_ == Origin::found) {
      log_.warn("{}, but the backend was running already", failure->cause);
      open();
    } else if (awaited && origin_ == Origin::restarted) {
      check_after_restart(*failure);
    } else {
      clean_up_after(*failure);
    }
    advance();
  }

  // It may only have been out of reach, and `start` have failed because it still runs.
  void check_after_restart(const Failure& failure) {
    enter(Phase::doubting);
    checker_.ask_status([this, failure](Verdict verdict) {
      checker_.tcp_probe([this, failure, verdict](bool accepts) {
        if (wanted_ && accepts && verdict != Verdict::stopped) {
          log_.warn("{}, but the backend accepts connections again", failure.cause);
          open();
        } else {
          clean_up_after(failure);
        }
        advance();
      });
    });
  }

  void clean_up_after(const Failure& failed_start) {
    // A wake that came after the one that gave up on it deserves a start of its own.
    if (wanted_ && !start_->was_cut_short()) {
      fail(failed_start);
    } else {
      log_.warn("{}", failed_start.cause);
    }
    clean_up();
  }

  void clean_up() {
    if (origin_ == Origin::found) {
      log_.info("commands.stop is not run, since rouse did not start the backend");
      enter(Phase::down);
    } else if (out_of_reach()) {
      linger(check_interval);
    } else {
      stop();
    }
  }

  // One that only fell silent may be at work, behind a broken network or a full queue.
  [[nodiscard]] bool out_of_reach() const {
    return silent_since_ && loop_.now() < after(*silent_since_, retention_);
  }

  void end_lingering() {
    if (!out_of_reach()) {
      stop();
      return;
    }
    checker_.tcp_probe([this](bool accepts) {
      if (accepts) {
        log_.info("{} accepts connections again", settings_.endpoint.text());
        wanted_ = true;
        failure_.reset();
        adopt();
        advance();
      } else {
        checker_.refused() ? stop() : next_step_.start(check_interval);
      }
    });
  }

  // It is listed only once this driver has seen it accept, so that a later refusal means an end.
  void open() {
    enter(Phase::opening);
    alive_at_ = loop_.now();
    misses_ = 0;
    opening_pauses_.reset();
    observe();
  }

  void observe() {
    if (phase_ == Phase::up) {
      checker_.tcp_probe([this](bool accepts) { accepts ? note_alive() : consult_status(); });
      return;
    }
    checker_.resolve([this, before = checker_.addresses()] {
      if (checker_.addresses() != before) {
        first_connection_.emplace(loop_, http_, checker_.addresses(),
                                  Probe{.kind = Probe::Kind::connect},
                                  [this](SocketAddress /*address*/) { note_alive(); });
      }
      publish_state();
      // Most backends are up before `status` is worth its cost.
      const Duration pause = opening_pauses_.next();
      const bool consults = pause >= check_interval / 2 && settings_.status && !dozing_;
      consults ? consult_status() : next_step_.start(pause);
    });
  }

  void note_alive() {
    phase_ = Phase::up;
    contact_ = Contact::accepted;
    silent_since_.reset();
    alive_at_ = loop_.now();
    misses_ = 0;
    first_connection_.reset();
    checker_.cancel();
    dozing_ ? next_step_.stop() : next_step_.start(check_interval);
    publish_state();
  }

  // It does not accept connections, which only `status` can excuse.
  void consult_status() {
    checker_.ask_status([this](Verdict verdict) {
      const bool missed =
          verdict == Verdict::stopped || (verdict == Verdict::unknown && phase_ == Phase::up);
      misses_ = missed ? misses_ + 1 : 0;
      alive_at_ = missed ? alive_at_ : loop_.now();
      if (misses_ < misses_until_gone) {
        next_step_.start(missed ? check_interval / 4 : check_interval);
        return;
      }
      fail({.cause = verdict == Verdict::stopped
                         ? "commands.status says that it does not run"
                         : settings_.endpoint.text() + " no longer accepts connections",
            .output = start_output()});
      exit_lag_ = loop_.now() - alive_at_;
      contact_ = Contact::none;
      if (verdict == Verdict::unknown && !checker_.refused()) {
        silent_since_ = loop_.now();
      }
      // One that served and is still wanted gets no `stop`, which would end any work that is left.
      phase_ == Phase::up ? linger(check_interval) : clean_up();
      advance();
    });
  }

  void linger(Duration until_stop) {
    enter(Phase::lingering);
    next_step_.start(until_stop);
  }

  void stop() {
    enter(Phase::stopping);
    origin_ = Origin::started;  // What survives this is rouse's to stop again.
    silent_since_.reset();
    stop_.emplace(loop_, log_, *output(), stop_order(),
                  [this](const std::optional<Failure>& failure) { on_stop_ended(failure); });
    publish_state();
  }

  void on_stop_ended(const std::optional<Failure>& failure) {
    if (failure) {
      log_.error("{}", failure->cause);
      stop_fault_ = failure->cause;
      ++stop_failures_;
      if (mended_) {
        use(*mended_);
      }
      shut_down_ ? enter(Phase::lingering) : check_remains();
    } else {
      enter(Phase::down);
    }
    advance();
  }

  // Many a `stop` fails because there was nothing to stop. But one that closed the port and then
  // failed may have left the rest running, and only `status` can tell.
  void check_remains() {
    enter(Phase::doubting);
    checker_.ask_status([this](Verdict said) {
      checker_.tcp_probe([this, said](bool accepts) {
        const Verdict verdict = dozing_ && accepts ? Verdict::running : said;
        if (accepts || contact_ != Contact::none) {
          contact_ =
              accepts && verdict != Verdict::stopped ? Contact::survived_stop : Contact::accepted;
        }
        if (verdict == Verdict::stopped || (!settings_.status && contact_ == Contact::none)) {
          enter(Phase::down);
        } else if (wanted_ && contact_ == Contact::survived_stop) {
          adopt();
        } else {
          linger(stop_retries_.next());
        }
        advance();
      });
    });
  }

  void stop_delaying_exit() {
    if (running_command()) {
      log_.warn("{}; leaving it to run on", obstacle());
      enter(Phase::lingering);
      start_.reset();
      stop_.reset();
      publish_state();
    }
  }

  [[nodiscard]] std::string obstacle() const {
    switch (phase_) {
      case Phase::unknown:
      case Phase::checking:
        return "rouse is finding out whether it runs";
      case Phase::starting:
        return "commands.start has not ended yet";
      case Phase::opening:
        return checker_.addresses().empty() && !checker_.unresolved().empty()
                   ? checker_.unresolved()
                   : settings_.endpoint.text() + " does not accept connections";
      case Phase::stopping:
        return "commands.stop has not ended yet";
      case Phase::doubting:
      case Phase::lingering:
        if (silent_since_) {
          return settings_.endpoint.text() + " is silent, and may still be at work";
        }
        return stop_fault_.empty() ? "" : stop_fault_ + ", and will be tried again";
      default:
        return {};
    }
  }

  void publish_state() {
    ObservedScale next{.synced = phase_ != Phase::unknown,
                       .obstacle = obstacle(),
                       .failure = failure_,
                       .exits = exits_,
                       .last_exit = last_exit_,
                       .exit_lag = exit_lag_,
                       .steerable = true};
    if (next.synced) {
      next.size = size();
    }
    const std::string run = std::to_string(runs_);
    if (wanted_ && has_backend()) {
      next.devices.add(devices_, false);
      next.replicas = {{.key = run, .name = settings_.endpoint.text(), .running = true}};
      next.doze = found_doze_;
    } else if (next.synced && phase_ != Phase::down) {
      next.stopping = 1;
      next.devices.add(devices_, true);
      if (wanted_) {  // It goes on, or starts again once this run has gone.
        next.devices.add(next_devices_ ? next_devices_ : devices_, false);
      }
      next.stop_failures = stop_failures_;
      next.resumable = phase_ == Phase::lingering;
      next.out_of_reach = next.resumable && out_of_reach();
    }
    std::vector<Endpoint> endpoints;
    if (wanted_ && phase_ == Phase::up) {
      endpoints = {{.id = run,
                    .addresses = checker_.addresses(),
                    .probe = probe_.at(settings_, settings_.endpoint.port),
                    .protocol = protocol_}};
    }
    publish(std::move(next), std::move(endpoints));
  }

  Loop& loop_;
  HttpClient& http_;
  Log log_;
  config::Commands settings_;
  std::optional<config::Commands> mended_;  // Takes their place once `stop` has failed.
  std::optional<ReservedPort> reserved_;
  LocalProbe probe_;
  PauseMark pause_mark_;
  config::Protocol protocol_ = config::Protocol::http1;
  Duration start_timeout_{};
  Duration retention_{};
  bool pausable_ = false;
  bool pooled_ = false;

  Phase phase_ = Phase::unknown;
  bool wanted_ = false;
  bool shut_down_ = false;
  bool dozing_ = false;
  std::optional<DozeRecord> found_doze_;  // It was found running, and has not been resumed since.
  uint64_t runs_ = 0;
  std::optional<Devices> devices_;       // Of the present run, if `start` was given them.
  std::optional<Devices> next_devices_;  // As last assigned.
  Origin origin_ = Origin::found;
  Contact contact_ = Contact::none;
  unsigned misses_ = 0;
  Instant alive_at_;
  std::optional<Instant> silent_since_;  // It was taken for ended without a word from anyone.
  Duration exit_lag_{};
  std::string stop_fault_;
  unsigned stop_failures_ = 0;
  uint64_t exits_ = 0;
  std::optional<Failure> failure_;
  std::optional<Failure> last_exit_;

  // Each stays until the next, to log what its daemons print.
  std::optional<CommandRun> start_;
  std::optional<CommandRun> stop_;
  StatusChecker checker_;
  std::optional<Prober> first_connection_;
  Backoff opening_pauses_{check_interval / 32, check_interval / 2};
  Backoff stop_retries_{1s, 1min};
  Timer next_step_;
  Timer exit_timer_;
  Timer resumption_{loop_, [this] { advance(); }};
};

}  // namespace

std::shared_ptr<EndpointSource> open_commands(Loop& loop, HttpClient& http,
                                              const config::Service& service) {
  return std::make_shared<CommandsDriver>(loop, http, service);
}

}  // namespace rouse::activator
