#include "app/metrics/exporter.h"

#include <set>
#include <utility>

#include "activator/activator.h"
#include "proxy/http/local_response.h"
#include "proxy/worker.h"

namespace rouse::app {
namespace {

// Clients that read slowly keep their pages in memory. Refusing new scrapes for that would let
// them blind the monitoring, so the oldest are cut instead.
constexpr size_t most_metrics_pages = 4;
constexpr Duration longest_scrape_stall = 1min;

// The control loop takes about a millisecond for so many.
constexpr size_t services_scraped_in_a_turn = 64;
constexpr size_t page_bytes_worth_a_trim = size_t{1} << 20;

}  // namespace

void Exporter::begin_round() {
  in_round_ = true;
  ++round_;
  figures_ = {.pools = activator_.pools(),
              .leading = activator_.leading(),
              .started = started_,
              .reloads = reloads_,
              .certificates = certificates_(),
              .cuts = shared_.cuts.counts(),
              .buffer_bytes = shared_.buffers.used(),
              .buffer_limit = shared_.buffers.bytes()};
  awaited_workers_ = workers_.size();
  for (proxy::Worker& worker : workers_) {
    worker.count_unrouted([this, &control = control_](const activator::RequestTally& tally) {
      control.post([this, tally] { note_unrouted(tally); });
    });
  }
}

void Exporter::note_unrouted(const activator::RequestTally& tally) {
  figures_.unrouted.add(tally);
  if (--awaited_workers_ == 0) {
    writer_ = std::make_shared<MetricsWriter>(std::exchange(figures_, {}));
    write_from("");
  }
}

void Exporter::write_from(const std::string& service) {
  const auto write = [this](activator::Registry::Slice slice) {
    writing_.emplace(
        control_,
        [writer = writer_, statuses = std::move(slice.statuses)] {
          writer->add(statuses);
          return true;
        },
        [this, next = std::move(slice.next)](bool /*done*/) {
          next ? write_from(*next) : finish_page();
        });
  };
  activator_.inspect(activator::Audience::machine, service, services_scraped_in_a_turn, write);
}

void Exporter::finish_page() {
  std::set<std::optional<proxy::Coding>> codings;
  for (const Scrape* scrape : scrapes_) {
    if (scrape->round_ == round_) {
      codings.insert(scrape->coding_);
    }
  }
  finishing_.emplace(
      control_,
      [writer = std::exchange(writer_, nullptr), codings] {
        const auto plain = std::make_shared<const MetricsPage>(std::move(*writer).finish());
        Pages pages{{std::nullopt, plain}};
        for (const std::optional<proxy::Coding>& coding : codings) {
          if (MetricsPage page = coding ? compress_page(*plain, *coding) : MetricsPage();
              !page.empty()) {
            pages[coding] = std::make_shared<const MetricsPage>(std::move(page));
          }
        }
        return pages;
      },
      [this](const Pages& pages) { end_round(pages); });
}

void Exporter::end_round(const Pages& pages) {
  make_room_for_page();
  large_ = length_of(*pages.at(std::nullopt)) >= page_bytes_worth_a_trim;
  for (auto next = scrapes_.begin(); next != scrapes_.end();) {
    if (Scrape* scrape = *next++; scrape->round_ == round_) {
      scrape->begin_response(pages);
    }
  }
  in_round_ = false;
  trim_if_large();  // Its scrapes may all have left.
  if (!scrapes_.empty() && scrapes_.back()->round_ > round_) {
    begin_round();
  }
}

void Exporter::trim_if_large() {
  if (large_) {
    trimmer_.trim_soon();
  }
}

void Exporter::make_room_for_page() {
  std::set<uint64_t> rounds;
  for (const Scrape* scrape : scrapes_) {
    if (scrape->round_ <= round_) {
      rounds.insert(scrape->round_);
    }
  }
  while (rounds.size() > most_metrics_pages && scrapes_.front()->round_ == *rounds.begin()) {
    scrapes_.front()->end();
  }
}

Scrape::Scrape(Exporter& exporter, proxy::StreamPtr stream, const proxy::Head& request,
               std::function<void()> on_end)
    : exporter_(exporter),
      stream_(std::move(stream)),
      request_(request),
      on_end_(std::move(on_end)),
      place_(exporter.scrapes_.insert(exporter.scrapes_.end(), this)),
      round_(exporter.round_ + 1),
      coding_(proxy::preferred_coding(request.fields)),
      timeout_(exporter.control_, [this] { end(); }) {
  if (!exporter.in_round_) {
    exporter.begin_round();
  }
}

Scrape::~Scrape() {
  if (stream_) {
    exporter_.scrapes_.erase(place_);
  }
}

void Scrape::begin_response(const Exporter::Pages& pages) {
  proxy::LocalResponse response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  response.fields.add("Vary", "Accept-Encoding");
  if (coding_ && pages.contains(coding_)) {
    response.fields.add("Content-Encoding", name_of(*coding_));
    page_ = pages.at(coding_);
  } else {
    page_ = pages.at(std::nullopt);
  }
  const proxy::Head head = proxy::head_of(std::move(response), length_of(*page_), request_);
  stream_->send_head(head);
  next_piece_ = head.has_body ? 0 : page_->size();
  send_more();
}

void Scrape::send_more() {
  if (!page_) {
    return;
  }
  while (next_piece_ < page_->size() && !stream_->full()) {
    stream_->send_data((*page_)[next_piece_++]);
  }
  if (next_piece_ < page_->size()) {
    timeout_.start(longest_scrape_stall);
  } else {
    stream_->send_end({});
    end();
  }
}

void Scrape::end() {
  exporter_.scrapes_.erase(place_);
  timeout_.stop();
  page_.reset();
  exporter_.trim_if_large();
  stream_.reset();
  on_end_();
}

}  // namespace rouse::app
