#include "activator/simulation/pauses.h"

#include <algorithm>
#include <utility>

#include "activator/simulation/fleet.h"

namespace rouse::activator::simulation {

// A pod takes its calls in turn, and carries one out even if rouse has hung up.
struct Pauses::Call {
  enum class Fate : uint8_t { done, refused, fails, hangs };

  bool pauses = false;
  Fate fate = Fate::done;
  std::shared_ptr<Pod> pod;
  unsigned run = 0;
  Intent intent;
  std::function<void(DozeSteps::Outcome)> answer;  // Until it has been given, or rouse hangs up.
};

class Pauses::Steps final : public DozeSteps {
 public:
  Steps(Thread& control, Fleet& fleet, std::shared_ptr<Call> call,
        std::function<void(Outcome)> on_done)
      : fleet_(fleet),
        call_(std::move(call)),
        on_done_(std::move(on_done)),
        delivery_(control, [this] { std::exchange(on_done_, nullptr)(outcome_); }) {
    call_->answer = [this](Outcome outcome) {
      outcome_ = std::move(outcome);
      delivery_.start_soon();
    };
  }
  ~Steps() override {
    call_->answer = nullptr;
    if (on_done_ || (!call_->pauses && outcome_.failure)) {
      fleet_.stops.note_failed_resume();
    }
  }

 private:
  Fleet& fleet_;
  std::shared_ptr<Call> call_;
  std::function<void(Outcome)> on_done_;
  Outcome outcome_;
  Timer delivery_;
};

void Pauses::note_settings(const Settings& services) {
  for (const auto& service : services) {
    after_ = std::min(after_, service->doze ? service->doze->after : never);
  }
}

Intent Pauses::intent_of(const Host& host) const {
  Intent intent{.peer = host.name, .time = world_.now(), .versions_seen = host.versions_seen()};
  fleet_.stops.add_rights(intent);
  return intent;
}

std::unique_ptr<DozeSteps> Pauses::start_steps(Thread& control, const Host& host,
                                               const DozeSteps::Order& order,
                                               std::function<void(DozeSteps::Outcome)> on_done) {
  using enum Call::Fate;
  Dice& dice = world_.dice;
  const auto call = std::make_shared<Call>(Call{.pauses = order.steps == fleet_.workload().pause,
                                                .pod = fleet_.find(order.replica.key),
                                                .intent = intent_of(host)});
  world_.remark("{} sends {} a {}", host.name, order.replica.key,
                call->pauses ? "pause" : "resume");
  if (plan_.faults.bad_steps && dice.one_in(3)) {
    call->fate = dice.one_of({refused, fails, hangs});
  }
  ++calls_;
  world_.later(dice.up_to(2ms), [this, call] { arrive(call); });
  return std::make_unique<Steps>(control, fleet_, call, std::move(on_done));
}

void Pauses::arrive(const std::shared_ptr<Call>& call) {
  if (!call->pod || !call->pod->ready() || call->fate == Call::Fate::refused) {
    call->fate = Call::Fate::refused;
    finish(*call);
    return;
  }
  Pod& pod = *call->pod;
  call->run = pod.run;
  call->pauses ? pause(pod, call->intent) : begin_resume(pod, call->intent);
  const Duration length = plan_.faults.bad_steps ? world_.dice.mostly_up_to(500ms, 20s)
                                                 : world_.dice.up_to(fleet_.workload().step_time);
  pod.steps_end_at = std::max(pod.steps_end_at, world_.now()) + length + 1us;
  pod.last_step_pauses = call->pauses;
  world_.later(pod.steps_end_at - world_.now(), [this, call] { finish(*call); });
}

void Pauses::finish(Call& call) {
  --calls_;
  const bool refused = call.fate == Call::Fate::refused;
  const bool last = !refused && call.pod->last_step_pauses == call.pauses;
  const bool lives = !refused && call.pod->ready() && call.pod->run == call.run;
  if (lives && call.fate == Call::Fate::hangs) {
    world_.note("step hangs", "on {}", call.pod->key);
    return;
  }
  DozeSteps::Outcome outcome{.untouched = refused};
  if (!lives || call.fate != Call::Fate::done) {
    world_.note("step fails", "on {}{}", fleet_.workload().name, refused ? ", at once" : "");
    outcome.failure = {.cause = "a step has failed"};
  } else if (last && call.pauses) {
    world_.remark("the pause of {} ends", call.pod->key);
    call.pod->holds_less = true;
  } else if (last) {
    world_.note("pod is resumed", "{}", call.pod->key);
    call.pod->paused = false;
  }
  if (call.answer) {
    call.answer(std::move(outcome));
  }
}

std::optional<Failure> Pauses::freeze(const Host& host, const std::string& key) {
  const auto pod = fleet_.find(key);
  if (pod && pod->live()) {
    world_.note("process is frozen", "{}", key);
    pause(*pod, intent_of(host));
    pod->holds_less = !plan_.faults.bad_steps || !world_.dice.one_in(4);
  }
  if (pod && pod->holds_less) {
    return std::nullopt;
  }
  return Failure{.cause = "a process does not stop"};
}

void Pauses::thaw(const Host& host, const std::string& key) {
  if (const auto pod = fleet_.find(key); pod && pod->paused && pod->live()) {
    world_.note("pod is resumed", "{}, by a thaw", key);
    begin_resume(*pod, intent_of(host));
    pod->paused = false;
  }
}

void Pauses::pause(Pod& pod, const Intent& intent) {
  world_.note("pod is paused", "{}", pod.key);
  const auto require = [&](bool holds, std::string_view when) {
    world_.require(holds, "{} is paused {}", pod.key, when);
  };
  const WorkloadPlan& workload = fleet_.workload();
  require(pod.guests.empty() && pod.quiet_guests.empty(), "under a request");
  require(!workload.checked || !pod.works_at(world_.now()), "while it works");
  require(!pod.read_as_busy_by.contains(intent.peer), "against a busy reading");
  require(pod.started, "during its start");
  require(!intent.pinned, "under a pin");
  require(!plan_.environment, "in an environment");
  // A member of a pool may have to make room sooner.
  require(workload.gpus > 0 || intent.time - pod.last_request_end >= after_, "within doze.after");
  pod.paused = true;
  on_pause();
}

void Pauses::begin_resume(Pod& pod, const Intent& intent) const {
  if (std::exchange(pod.holds_less, false)) {
    on_resume(intent);
  }
}

bool Pauses::any() const {
  return calls_ > 0 ||
         std::ranges::any_of(fleet_.pods(), [](auto& pod) { return pod->paused && pod->live(); });
}

unsigned Pauses::gpus_freed() const {
  const WorkloadPlan& workload = fleet_.workload();
  const auto pods =
      static_cast<unsigned>(std::ranges::count(fleet_.pods(), true, &Pod::holds_less));
  return pods * (workload.gpus - workload.dozing_gpus.value_or(workload.gpus));
}

}  // namespace rouse::activator::simulation
