#include "app/metrics/page.h"

#include <limits>

#include "proxy/filters/compression/encoders.h"

namespace rouse::app {

size_t length_of(const MetricsPage& page) {
  size_t length = 0;
  for (const std::string& piece : page) {
    length += piece.size();
  }
  return length;
}

MetricsPage compress_page(const MetricsPage& page, proxy::Coding coding) {
  // There is one such encoder at a time, and busy routes must not be able to deny it.
  Quota memory(std::numeric_limits<size_t>::max());
  Quota::Party party(memory);
  const auto encoder = proxy::make_encoder(coding, party);
  MetricsPage compressed;
  if (!encoder) {
    return compressed;
  }
  Buffer out;
  for (const std::string& piece : page) {
    encoder->write(piece, out);
    if (!out.empty()) {
      compressed.emplace_back(out.view());
      out.clear();
    }
  }
  proxy::Fields trailers;
  encoder->finish(out, trailers);
  compressed.emplace_back(out.view());
  return compressed;
}

}  // namespace rouse::app
