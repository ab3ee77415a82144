#include "activator/simulation/request.h"

#include <algorithm>
#include <utility>

namespace rouse::activator::simulation {
namespace {

constexpr Duration lateness = 2s;  // Of a thread that stalls several times in a row.

Event event_of(Refusal refusal) {
  switch (refusal) {
    case Refusal::hold_full:
      return "request ends: hold_full";
    case Refusal::wake_failed:
      return "request ends: wake_failed";
    case Refusal::asleep:
      return "request ends: asleep";
    case Refusal::hold_timeout:
    case Refusal::no_backend:
    case Refusal::overloaded:
      break;
  }
  return "request ends: hold_timeout";
}

}  // namespace

Request::Request(World& world, Thread& worker, std::string peer, Fleet& fleet,
                 RefusalJudge& refusals, const EnvironmentJudge* environment, const Gates* gates,
                 Gate* gate, RequestPlan plan)
    : world_(world),
      peer_(std::move(peer)),
      fleet_(fleet),
      refusals_(refusals),
      environment_(environment),
      gates_(gates),
      gate_(gate),
      plan_(std::move(plan)),
      arrival_(world.now()),
      next_step_(worker, [this] { proceed(); }),
      departure_(worker, [this] { end("request ends: cancelled"); }) {
  world_.note("request arrives", "#{} for {} on {}{}", number(), plan_.service, worker.name(),
              plan_.quiet ? ", quiet" : "");
  if (gate_ == nullptr) {
    end("request ends: no_route");
    return;
  }
  departure_.start(plan_.timeout);
  Ticket::Kind kind = Ticket::Kind::ordinary;
  if (plan_.caller) {
    kind = Ticket::Kind::member;
    plan_.caller->calls[number()] = [this] { departure_.start_soon(); };
    departure_.start(plan_.caller->live() ? never : 0s);
  } else if (plan_.quiet) {
    kind = Ticket::Kind::quiet;
  } else {
    gate_->note_visit(arrival_, Ip::loopback_v4(), "GET", "/", "");
  }
  ticket_.emplace(*gate_, static_cast<Ticket::Holder&>(*this), arrival_, kind);
  enter();
}

void Request::die_with_peer() {
  if (!ended()) {
    end("request ends: peer died");
  }
}

void Request::enter() {
  state_ = State::waiting;
  refusals_.waiting[number()] = plan_.service;
  ticket_->enter(Plan::request_bytes);
  if (state_ == State::waiting) {
    world_.note("request is held", "#{}", number());
    world_.require(ticket_->held(), "request #{} is neither held nor answered", number());
  }
}

void Request::judge_wait() {
  world_.require(state_ == State::waiting, "request #{} is answered twice", number());
  world_.require(world_.now() - arrival_ <= gate_->settings().hold.timeout + lateness,
                 "request #{} is held beyond hold.timeout", number());
}

void Request::on_admitted(Backend& backend) {
  world_.note("request gets a backend", "#{}: {}", number(), backend.identity().replica);
  judge_wait();
  refusals_.waiting.erase(number());
  if (environment_ != nullptr && !plan_.caller) {
    environment_->judge_admission(number());
  }
  pod_ = fleet_.find(backend.identity().replica);
  state_ = pod_ && pod_->ready() ? State::connecting : State::misdirected;
  if (state_ == State::connecting) {
    world_.require(!pod_->paused, "request #{} reaches {}, which is paused", number(), pod_->key);
    if (plan_.quiet) {
      pod_->quiet_guests.insert(number());
    } else {
      occupy_pod();
    }
  }
  next_step_.start(world_.dice.up_to(2ms));
}

void Request::occupy_pod() {
  const std::optional<unsigned> limit = gate_->settings().scale.limit;
  const std::string limited_by = limit ? peer_ + plan_.service : "";
  pod_->guests[number()] = {.limited_by = limited_by,
                            .cut =
                                [this](Event how) {
                                  outcome_ = how;
                                  state_ = State::in_flight;
                                  next_step_.start_soon();
                                },
                            .member = plan_.caller != nullptr};
  if (plan_.work > 0s) {
    pod_->work.emplace_back(world_.now(), world_.now() + plan_.length + plan_.work);
  }
  // While a reload is on its way to the gates, the old limit or the new one may count.
  if (const std::optional<unsigned> next_limit = gates_->published().settings->scale.limit;
      limit && next_limit) {
    const auto count = static_cast<size_t>(std::ranges::count_if(
        pod_->guests, [&](const auto& guest) { return guest.second.limited_by == limited_by; }));
    world_.require(count <= std::max(*limit, *next_limit), "{} has more requests than its limit",
                   pod_->key);
    if (count == *limit) {
      world_.note("request fills a limit", "#{}", number());
    }
  }
}

void Request::proceed() {
  if (state_ == State::misdirected) {
    world_.note("request cannot connect", "#{}", number());
    ticket_->missed_backend("connection refused");
    enter();
  } else if (state_ == State::connecting) {
    state_ = State::in_flight;
    ticket_->reached_backend();
    next_step_.start(plan_.length);
  } else {
    end(outcome_);
    on_answered();
  }
}

void Request::hear_of_an_answer() {
  if (plan_.fickle && state_ == State::waiting) {
    departure_.start_soon();
  }
}

void Request::on_refused(Refusal refusal, Duration /*retry_after*/) {
  judge_wait();
  if (plan_.quiet) {
    refusals_.judge_quiet(number(), gate_->settings(), refusal);
  } else if (!plan_.caller || refusal != Refusal::asleep) {
    refusals_.judge(number(), gate_->settings(), refusal, world_.now() - arrival_);
  }
  end(event_of(refusal));
}

void Request::on_dismissed() {
  world_.require(plan_.quiet, "request #{} is dismissed but not quiet", number());
  end("request ends: dismissed");
}

void Request::end(Event how) {
  world_.note(how, "#{}", number());
  world_.require(std::exchange(state_, State::ended) != State::ended, "request #{} ends twice",
                 number());
  if (pod_ && pod_->guests.erase(number()) > 0 && !plan_.caller) {
    pod_->last_request_end = world_.now();
  }
  if (pod_) {
    pod_->quiet_guests.erase(number());
  }
  if (plan_.caller) {
    plan_.caller->calls.erase(number());
  }
  refusals_.waiting.erase(number());
  next_step_.stop();
  departure_.stop();
  ticket_.reset();
}

}  // namespace rouse::activator::simulation
