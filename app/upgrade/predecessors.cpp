#include "app/upgrade/predecessors.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "activator/members/gather.h"
#include "base/log/log.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

using activator::Usage;

// Requests do not report their end, so this is how soon a slot that an old process frees is used.
constexpr Duration slot_poll_interval = 50ms;

Usage silence_of(pid_t pid) {
  return {.doubt = fmt::format("process {}, from before an upgrade, does not answer", pid)};
}

}  // namespace

Predecessors::Process::Process(Predecessors& all, const HandedPredecessor& handed)
    : pid(handed.pid),
      stands_in(handed.stands_in),
      done(handed.done),
      link(
          all.loop_, Descriptor(handed.link),
          [this, &all](const message::Any& news) { all.take(*this, news); },
          [this, &all] { all.on_closed(*this); }) {}

Predecessors::~Predecessors() { detach_gates(); }

void Predecessors::take_over(const std::vector<HandedPredecessor>& handed,
                             std::map<std::string, activator::Gates*> gates) {
  gates_ = std::move(gates);
  for (const HandedPredecessor& each : handed) {
    Process& process = processes_.emplace_back(*this, each);
    for (const auto& [service, own] : gates_) {
      if (own->published().settings->scale.limit && !process.done) {
        process.limited[service] = std::nullopt;
      }
    }
  }
  for (activator::Gates* own : gates_ | std::views::values) {
    own->include(this);
  }
  watch();
}

std::vector<HandedPredecessor> Predecessors::hand_over() const {
  std::vector<HandedPredecessor> handed;
  handed.reserve(processes_.size());
  for (const Process& process : processes_) {
    handed.push_back({.pid = process.pid,
                      .link = process.link.descriptor(),
                      .stands_in = process.stands_in,
                      .done = process.done});
  }
  return handed;
}

void Predecessors::let_go() {
  watch_timer_.stop();
  gates_.clear();
  for (const Process& process : std::exchange(processes_, {})) {
    for (const Question& question : process.questions) {
      question.callback({.doubt = "rouse has just been upgraded"});
    }
  }
}

void Predecessors::drain(std::function<void()> on_drained) {
  if (std::ranges::all_of(processes_, &Process::done)) {
    on_drained();
    return;
  }
  on_drained_ = std::move(on_drained);
  for (Process& process : processes_) {
    process.link.send(message::Stop{});
  }
}

void Predecessors::stop_serving() {
  on_drained_ = nullptr;
  for (Process& process : processes_) {
    process.link.send(message::Cut{});
  }
}

void Predecessors::announce_exit() {
  for (Process& process : processes_) {
    process.link.send(message::Exiting{});
    // The copy is never closed, so the link ends only with this process, after its last log line.
    ::fcntl(process.link.descriptor(), F_DUPFD_CLOEXEC, 0);
  }
}

void Predecessors::publish(const activator::EndpointSnapshot& snapshot) {
  for (Process& process : processes_) {
    if (!process.done) {
      process.link.send(message::Snapshot{snapshot.settings->name, snapshot});
    }
  }
}

void Predecessors::poll_usage(const std::string& service,
                              std::function<void(const Usage&)> callback) {
  const auto add = activator::gather(processes_.size() + 1, std::move(callback));
  for (Process& process : processes_) {
    ask(process, service, add);
  }
  add({});
}

void Predecessors::ask(Process& process, const std::string& service,
                       std::function<void(const Usage&)> callback) {
  if (process.done || process.silent) {
    callback(process.done ? Usage() : silence_of(process.pid));
    return;
  }
  process.questions.push_back({.id = ++last_question_,
                               .service = service,
                               .deadline = loop_.now() + answer_timeout,
                               .callback = std::move(callback)});
  process.link.send(message::UsagePoll{last_question_, service});
  if (!watch_timer_.running()) {
    watch_timer_.start(slot_poll_interval);
  }
}

// Its held requests are the oldest, and it gives them any slot that it sees free.
std::vector<size_t> Predecessors::slots_taken(const activator::EndpointSnapshot& snapshot) const {
  std::vector<size_t> taken(snapshot.backends.size());
  const size_t all = snapshot.settings->scale.limit.value_or(0);
  for (const Process& process : processes_) {
    const auto entry = process.limited.find(snapshot.settings->name);
    for (size_t place = 0; entry != process.limited.end() && place < taken.size(); ++place) {
      const std::optional<Usage>& usage = entry->second;
      taken[place] +=
          usage ? usage->in_flight_on(snapshot.backends[place].replica) + usage->held : all;
    }
  }
  return taken;
}

// An answer could come after the service has gone.
void Predecessors::forget(const std::string& service) {
  gates_.erase(service);
  std::vector<std::function<void(const Usage&)>> waiting;
  for (Process& process : processes_) {
    for (Question& question : process.questions) {
      if (question.service == service) {
        waiting.push_back(std::exchange(question.callback, [](const Usage& /*usage*/) {}));
      }
    }
  }
  for (const auto& callback : waiting) {
    callback({});
  }
}

activator::Gates* Predecessors::gates_of(const std::string& service) const {
  const auto entry = gates_.find(service);
  return entry == gates_.end() ? nullptr : entry->second;
}

void Predecessors::take(Process& process, const message::Any& news) {
  process.silent = false;
  if (const auto* report = std::get_if<message::UsageReport>(&news)) {
    take_report(process, *report);
  } else if (const auto* demand = std::get_if<message::Demand>(&news)) {
    if (activator::Gates* gates = gates_of(demand->service)) {
      gates->take_demand(demand->serial, demand->visit);
    } else {
      process.link.send(message::NoSuchService{demand->service});
    }
  } else if (const auto* load = std::get_if<message::Load>(&news)) {
    if (const activator::Gates* gates = gates_of(load->service)) {
      gates->take_load(load->step);
    }
  } else if (const auto* trouble = std::get_if<message::Trouble>(&news)) {
    if (const activator::Gates* gates = gates_of(trouble->service)) {
      gates->take_trouble(trouble->endpoint);
    }
  } else if (const auto* signal = std::get_if<message::Signal>(&news)) {
    on_signal_(signal->number);
  } else if (std::holds_alternative<message::Done>(news)) {
    Log().info("process {}, from before an upgrade, has finished its requests", process.pid);
    on_done(process);
  }
}

void Predecessors::take_report(Process& process, const message::UsageReport& report) {
  activator::Gates* gates = gates_of(report.service);
  if (gates != nullptr && report.id == 0) {
    gates->note_departed(report.usage);
  }
  const auto question = std::ranges::find(process.questions, report.id, &Question::id);
  if (question == process.questions.end()) {
    return;
  }
  if (const auto entry = process.limited.find(report.service); entry != process.limited.end()) {
    entry->second = report.usage;
    if (!report.usage.active()) {
      process.limited.erase(entry);
    }
    if (gates != nullptr) {
      gates->update_slots();
    }
  }
  const auto callback = std::move(question->callback);
  process.questions.erase(question);
  callback(report.usage);
}

void Predecessors::on_done(Process& process) {
  process.done = true;
  for (const auto& [service, usage] : std::exchange(process.limited, {})) {
    if (activator::Gates* gates = gates_of(service)) {
      gates->update_slots();
    }
  }
  for (const Question& question : std::exchange(process.questions, {})) {
    const activator::Gates* gates = gates_of(question.service);
    question.callback(gates != nullptr ? gates->departed() : Usage());
  }
  if (std::ranges::all_of(processes_, &Process::done)) {
    detach_gates();
    if (on_drained_) {
      std::exchange(on_drained_, nullptr)();
    }
  }
}

void Predecessors::on_closed(Process& process) {
  if (!process.done) {
    Log().error("process {}, from before an upgrade, has died with its requests", process.pid);
    for (activator::Gates* gates : gates_ | std::views::values) {
      gates->note_departed({.last_end = loop_.now()});
    }
    on_done(process);
  }
  const bool stood_in = process.stands_in;
  processes_.remove_if([&process](const Process& each) { return &each == &process; });
  if (stood_in) {
    on_stand_in_lost_();
  }
}

void Predecessors::watch() {
  for (Process& process : processes_) {
    if (!process.questions.empty() && process.questions.front().deadline <= loop_.now()) {
      process.silent = true;
      for (const Question& question : std::exchange(process.questions, {})) {
        question.callback(silence_of(process.pid));
      }
    }
    if (process.questions.empty()) {
      for (const std::string& service : process.limited | std::views::keys) {
        ask(process, service, [](const Usage& /*usage*/) {});
      }
    }
    if (!process.questions.empty() || !process.limited.empty()) {
      watch_timer_.start(slot_poll_interval);
    }
  }
}

void Predecessors::detach_gates() {
  for (const auto& [service, gates] : std::exchange(gates_, {})) {
    gates->include(nullptr);
  }
}

}  // namespace rouse::app
