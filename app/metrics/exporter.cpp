#include "app/metrics/exporter.h"

#include <ostream>
#include <set>
#include <streambuf>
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

class PageBuffer final : public std::streambuf {
 public:
  Exporter::Page take() {
    page_.back().resize(static_cast<size_t>(pptr() - pbase()));
    return std::move(page_);
  }

 private:
  static constexpr size_t piece_bytes = size_t{32} << 10;

  int_type overflow(int_type next) override {
    std::string& piece = page_.emplace_back(piece_bytes, '\0');
    setp(piece.data(), piece.data() + piece.size());
    return sputc(traits_type::to_char_type(next));
  }

  Exporter::Page page_;
};

Exporter::Page metrics_page(const Figures& figures) {
  PageBuffer buffer;
  std::ostream out(&buffer);
  write_metrics(figures, out);
  return buffer.take();
}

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
  awaited_parts_ = workers_.size() + 1;
  for (proxy::Worker& worker : workers_) {
    worker.count_unrouted([this, &control = control_](const activator::RequestTally& tally) {
      control.post([this, tally] {
        figures_.unrouted.add(tally);
        note_part();
      });
    });
  }
  activator_.inspect(activator::Audience::machine, [this](std::vector<activator::Status> services) {
    figures_.services = std::move(services);
    note_part();
  });
}

void Exporter::note_part() {
  if (--awaited_parts_ == 0) {
    // The figures are freed in the background too.
    writing_.emplace(
        control_,
        [figures = std::exchange(figures_, {})]() mutable {
          return metrics_page(std::exchange(figures, {}));
        },
        [this](Page page) { end_round(std::move(page)); });
  }
}

void Exporter::end_round(Page page) {
  make_room_for_page();
  const auto shared = std::make_shared<const Page>(std::move(page));
  for (auto next = scrapes_.begin(); next != scrapes_.end();) {
    if (Scrape* scrape = *next++; scrape->round_ == round_) {
      scrape->begin_response(shared);
    }
  }
  in_round_ = false;
  if (!scrapes_.empty() && scrapes_.back()->round_ > round_) {
    begin_round();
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

void Scrape::begin_response(std::shared_ptr<const Exporter::Page> page) {
  page_ = std::move(page);
  size_t length = 0;
  for (const std::string& piece : *page_) {
    length += piece.size();
  }
  const proxy::Head head = proxy::head_of(
      {.content_type = "text/plain; version=0.0.4; charset=utf-8"}, length, request_);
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
  stream_.reset();
  on_end_();
}

}  // namespace rouse::app
