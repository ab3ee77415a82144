#include "app/reload/reloader.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "app/reload/changes.h"
#include "base/log/log.h"
#include "base/memory/heap.h"

namespace rouse::app {
namespace {

// One save is several events. This is also the most that a stream of them can cost: ten reads a
// second.
constexpr Duration gathering_time = 100ms;
// How long the files must stay the same before rouse acts on them.
constexpr Duration settling_of_errors = 1s;  // Such as a certificate whose key is yet to come.
constexpr Duration settling_of_doubts = 4s;
constexpr Duration settling_of_writers = FileWatcher::usual_timeout;
constexpr Duration unwatched_retry = 10s;
constexpr size_t most_errors_shown = 20;  // In the status. The log has them all.

constexpr std::string_view file_has_gone = "a file that was in use has gone, and may come back";

}  // namespace

Reloader::Reloader(Loop& loop, std::shared_ptr<ConfigFile> file, Reading first, Target& target,
                   ReloadTally& tally)
    : loop_(loop),
      file_(std::move(file)),
      target_(target),
      tally_(tally),
      in_use_(std::move(first.contents.hashes)),
      running_outlines_(std::move(first.outlines)) {
  warn_if_unwatched(first.unwatched);
  if (file_->descriptor() >= 0) {
    poll_.emplace(loop, file_->descriptor(), [this](int) {
      poll_->watch(0);
      timer_.start(gathering_time);
    });
  }
  return_freed_heap();  // What the first reading took.
  rest();
  if (first.overtaken) {
    read_again(false);
  }
}

Reloader::~Reloader() {
  std::ranges::move(awaiting_read_, std::back_inserter(awaiting_outcome_));
  report({.errors = {"rouse is exiting, or has been upgraded"}});
}

void Reloader::reload_now(OnOutcome on_outcome) {
  awaiting_read_.push_back(std::move(on_outcome));
  ordered_ = true;
  if (!busy_) {
    timer_.start_soon();
  }
}

void Reloader::read() {
  busy_ = true;
  if (poll_) {
    poll_->watch(0);
  }
  const bool ordered = std::exchange(ordered_, false);
  std::ranges::move(awaiting_read_, std::back_inserter(awaiting_outcome_));
  awaiting_read_.clear();
  reading_.emplace(
      loop_,
      [file = file_, running = target_.settings(), has_cluster = target_.has_cluster(), ordered,
       in_use = in_use_,
       refused = may_miss_a_repair() ? refused_ : std::nullopt]() -> std::optional<Reading> {
        if (file->take_changes() || ordered) {
          return file->read(running, has_cluster, in_use);
        }
        if (refused) {
          Reading reading = file->read(running, has_cluster, in_use);
          if (reading.overtaken || reading.contents != *refused) {
            return reading;
          }
        }
        return std::nullopt;
      },
      [this, ordered](std::optional<Reading> reading) { on_read(std::move(reading), ordered); });
}

void Reloader::on_read(std::optional<Reading> reading, bool ordered) {
  if (reading && reading->overtaken) {
    read_again(ordered);
    return;
  }
  if (reading) {
    trimmer_.trim_soon();
    warn_if_unwatched(reading->unwatched);
    if (!candidate_ || candidate_->contents != reading->contents) {
      candidate_since_ = loop_.now();
    }
    candidate_ = std::move(reading);
  }
  if (candidate_ && (ordered || !awaiting_outcome_.empty() || refused_ ||
                     candidate_->contents.hashes != in_use_ || !candidate_->errors.empty())) {
    let_settle(ordered);
  } else {
    candidate_.reset();
    rest();
  }
}

// Why applying the candidate could do harm if it were only half written. Empty if it could not.
std::string_view Reloader::doubt_of_candidate() const {
  const auto& config = candidate_->settings.config;
  if (config && candidate_->outlines.lack_a_file_of(running_outlines_)) {
    return file_has_gone;
  }
  if (config && candidate_->outlines.have_less_than(running_outlines_)) {
    return "the file lacks something that the running one has";
  }
  if (config && candidate_->credentials.unended && candidate_->contents.being_written) {
    return "a file of credentials ends in the middle of a line";
  }
  return config && replaces_backends(*target_.settings().config, *config)
             ? "the change replaces backends"
             : "";
}

// A file that is in doubt is applied only once it is finished: closed, at rest, and with an end.
void Reloader::let_settle(bool ordered) {
  constexpr std::string_view writer = "a program still has a file open for writing";
  const bool open = candidate_->contents.being_written;
  const std::string_view doubt = doubt_of_candidate();
  Duration time = candidate_->errors.empty() ? 0s : settling_of_errors;
  if (open || !doubt.empty()) {
    time = open ? settling_of_writers : settling_of_doubts;
  }
  const Instant due = after(candidate_since_, time);
  const bool could_harm = !doubt.empty() || candidate_->credentials.any;
  // Nothing tells a file that is being replaced from one that was removed, but time.
  const bool may_be_hurried = !(open && could_harm) && doubt != file_has_gone;
  const auto cut = candidate_->outlines.broken_off(running_outlines_);
  if (loop_.now() < due && !(ordered && may_be_hurried)) {
    const std::string_view reason = open ? writer : doubt;
    if (std::exchange(logged_wait_, reason) != reason && !reason.empty()) {
      Log().info("the reload waits for up to {} s, since {}", time / 1s, reason);
    }
    timer_.start_at(due);
    rest();
  } else if (!doubt.empty() && open) {
    refuse({fmt::format("{}, and {}", doubt, writer)});
  } else if (!doubt.empty() && cut) {
    refuse({fmt::format(
        "{} seems to break off in the middle of a line; if it is whole, end it with a newline",
        cut->string())});
  } else {
    act(ordered);
  }
}

void Reloader::act(bool ordered) {
  if (!candidate_->errors.empty()) {
    refuse(candidate_->errors);
    return;
  }
  preparing_.emplace(
      loop_,
      [file = file_, settings = candidate_->settings, running = target_.settings().config,
       keyring = target_.keyring()] {
        Prepared prepared;
        try {
          prepared.setup = prepare(settings, running.get(), *keyring);
        } catch (const std::exception& error) {
          prepared.error = error.what();
        }
        prepared.overtaken = file->has_changed();
        return prepared;
      },
      [this, ordered](Prepared prepared) { on_prepared(std::move(prepared), ordered); });
}

void Reloader::on_prepared(Prepared prepared, bool ordered) {
  if (prepared.overtaken) {
    read_again(ordered);
    return;
  }
  if (!prepared.setup) {
    refuse({prepared.error});
    return;
  }
  const std::string changes =
      describe_changes(*target_.settings().config, *candidate_->settings.config);
  const std::string news = changes.empty() && candidate_->contents.hashes != in_use_
                               ? "files have changed, but no setting"
                               : changes;
  try {
    target_.apply(std::move(*prepared.setup), lifeline_.guard([this, changes, news,
                                                               warnings = candidate_->warnings] {
      Log().info("reloaded {}{}{}", file_->path().string(), changes.empty() ? "" : ": ", changes);
      ++tally_.applied;
      trimmer_.trim_soon();
      tally_.standing.reset();
      if (!news.empty()) {
        last_changes_.emplace(loop_.now(), news);
      }
      report({.summary = news.empty() ? no_news() : news, .warnings = warnings});
      rest();
    }));
  } catch (const std::runtime_error& error) {
    refuse({error.what()});
    return;
  }
  for (const std::string& warning : candidate_->warnings) {
    Log().warn("{}", warning);
  }
  in_use_ = std::move(candidate_->contents.hashes);
  running_outlines_ = std::move(candidate_->outlines);
  refused_.reset();
  candidate_.reset();
}

// Whoever saves the file and then orders a reload is slower than the watch.
std::string Reloader::no_news() const {
  return last_changes_
             ? fmt::format("nothing has changed since the reload {} ago: {}",
                           describe(loop_.now() - last_changes_->first), last_changes_->second)
             : "nothing has changed";
}

void Reloader::report(const Outcome& outcome) {
  for (const OnOutcome& callback : std::exchange(awaiting_outcome_, {})) {
    callback(outcome);
  }
}

void Reloader::read_again(bool ordered) {
  ordered_ = ordered_ || ordered;
  timer_.start(gathering_time);
}

void Reloader::refuse(const std::vector<std::string>& errors) {
  for (const std::string& error : errors) {
    Log().error("{}", error);
  }
  Log().error("refused to reload {}, and kept the running configuration", file_->path().string());
  ++tally_.refused;
  tally_.standing = activator::RefusedReload{.time = loop_.now(), .errors = errors};
  tally_.standing->errors.resize(std::min(errors.size(), most_errors_shown));
  report({.errors = errors});
  refused_ = std::move(candidate_->contents);
  candidate_.reset();
  renewing_.emplace(
      loop_,
      [file = file_, running = target_.settings(), in_use = in_use_,
       sources = running_outlines_.files(),
       keyring = target_.keyring()] { return file->renew(running, in_use, sources, *keyring); },
      [this](ConfigFile::Renewal renewal) { on_renewed(std::move(renewal)); });
}

void Reloader::on_renewed(ConfigFile::Renewal renewal) {
  if (renewal.overtaken) {
    read_again(false);
    return;
  }
  for (const std::string& fault : renewal.faults) {
    Log().warn("{}", fault);
  }
  if (!renewal.setup) {
    rest();
    return;
  }
  std::vector<std::string> names;
  for (const auto& [file, hash] : renewal.renewed) {
    in_use_[file] = hash;
    names.push_back(file.string());
  }
  // With the running listeners and cluster there is nothing to bind or connect to, so it cannot
  // fail.
  target_.apply(std::move(*renewal.setup), lifeline_.guard([this, names] {
    Log().info("reloaded {}", fmt::join(names, ", "));
    rest();
  }));
}

void Reloader::rest() {
  busy_ = false;
  if (!candidate_) {
    logged_wait_.clear();
  }
  if (ordered_) {
    timer_.start_soon();
    return;
  }
  if (poll_) {
    poll_->watch(UV_READABLE);
  }
  if (may_miss_a_repair()) {
    timer_.start(unwatched_retry);
  }
}

bool Reloader::may_miss_a_repair() const {
  return refused_ && !candidate_ && !logged_unwatched_.empty();
}

void Reloader::warn_if_unwatched(const std::string& cause) {
  if (std::exchange(logged_unwatched_, cause) != cause && !cause.empty()) {
    Log().warn("only SIGHUP is sure to reload, since files cannot be watched: {}", cause);
  }
}

}  // namespace rouse::app
