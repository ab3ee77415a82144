#include "fuzz/http/transcript.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "fuzz/target.h"
#include "proxy/testing/frames.h"
#include "proxy/testing/strict_http1.h"

namespace rouse::fuzz {
namespace {

using namespace proxy::test;

void check_well_formed(const Reading& reading, std::string_view bytes) {
  if (!reading.fault.empty()) {
    fail(fmt::format("rouse writes {}", reading.fault), bytes);
  }
}

const Testimony& testimony_of(const Message& message, const Testimonies& seen) {
  const auto number = parse_number<size_t>(message.field(number_field));
  require(number && *number < seen.size(), "no message is smuggled past rouse", message.target);
  return seen[*number];
}

void check_body(const Message& message, const Passage& seen, std::string_view bytes) {
  if (seen.spliced) {
    return;
  }
  require(seen.body.starts_with(message.body), "a body is passed on as it is", bytes);
  const bool whole = seen.ended || !seen.head->has_body || seen.head->length == seen.body.size();
  require(!message.complete || (whole && message.body == seen.body),
          "a message that is cut short does not look complete", bytes);
}

void check_request(const Message& request, const Testimony& seen, std::string_view bytes) {
  require(seen.request.head.has_value(), "an invalid request goes nowhere", bytes);
  const proxy::Head& head = *seen.request.head;
  const bool extended_connect = request.stream != 0 && !head.upgrade.empty();
  require(request.method == (extended_connect ? "CONNECT" : std::string_view(head.method)) &&
              request.target == std::string_view(head.target),
          "the backend sees the method and the target that rouse saw", bytes);
  require(head.authority.empty() || request.field(request.stream != 0 ? ":authority" : "host") ==
                                        std::string_view(head.authority),
          "the backend sees the host that rouse routed by", bytes);
  require(head.upgrade.empty() || request.body.empty() ||
              (seen.response.head && seen.response.head->status == 101),
          "nothing follows a request to upgrade until the backend has agreed", bytes);
}

// rouse may refuse more than the strict reader does, and less. What both accept means the same.
void check_reading_of_requests(std::string_view bytes, const std::string& address,
                               const Testimonies& testimonies) {
  const Reading strict = read_http1_requests(bytes);
  auto request = strict.messages.begin();
  for (const Testimony& seen : testimonies) {
    if (seen.client != address) {
      continue;
    }
    if (request == strict.messages.end() || !seen.request.head ||
        request->fields.contains("upgrade")) {
      return;
    }
    const proxy::Head& head = *seen.request.head;
    require(
        request->method == std::string_view(head.method) &&
            (!request->target.starts_with('/') || request->target == std::string_view(head.target)),
        "rouse sees the method and the target that the client sent", bytes);
    if (!seen.request.spliced && (request->complete || strict.fault.empty())) {
      require(
          request->body.starts_with(seen.request.body) &&
              (!seen.request.ended || (request->complete && request->body == seen.request.body)),
          "rouse sees the body that the client sent", bytes);
    }
    ++request;
  }
}

bool passes(const FarEnd& from, const FarEnd& to, Delivery delivery) {
  return delivery == Delivery::all
             ? to.input == from.output.substr(0, from.sent) && to.input_ended == from.output_ended
             : from.output.starts_with(to.input);
}

// Nothing in the bytes tells which backend is whose, so some pairing must explain them all.
bool can_be_paired(std::span<const FarEnd* const> clients, std::vector<const FarEnd*> backends,
                   Delivery delivery) {
  if (clients.empty()) {
    // rouse may give up on a connection that has just been made.
    return std::ranges::all_of(backends, [delivery](const FarEnd* backend) {
      return backend == nullptr || (backend->input.empty() && delivery == Delivery::some);
    });
  }
  const FarEnd& client = *clients.front();
  for (const FarEnd*& place : backends) {
    const FarEnd* backend = std::exchange(place, nullptr);
    if (backend != nullptr && passes(client, *backend, delivery) &&
        passes(*backend, client, delivery) &&
        can_be_paired(clients.subspan(1), backends, delivery)) {
      return true;
    }
    place = backend;
  }
  // One that closes before it has spoken has left.
  return client.input.empty() && (delivery == Delivery::some || client.output_ended) &&
         can_be_paired(clients.subspan(1), backends, delivery);
}

std::vector<const FarEnd*> pointers_to(const std::deque<FarEnd>& ends) {
  std::vector<const FarEnd*> pointers(ends.size());
  std::ranges::transform(ends, pointers.begin(), [](const FarEnd& end) { return &end; });
  return pointers;
}

}  // namespace

void check_tunnels(const std::deque<FarEnd>& clients, const std::deque<FarEnd>& backends,
                   Delivery delivery) {
  require(can_be_paired(pointers_to(clients), pointers_to(backends), delivery),
          delivery == Delivery::all ? "a tunnel loses no byte and no half-close"
                                    : "a tunnel passes bytes on as they are, and to one backend");
}

bool speaks_http2(const FarEnd& backend) { return backend.input.starts_with(http2_preface); }

Reading requests_at(const FarEnd& backend) {
  const std::string_view bytes = backend.input;
  return speaks_http2(backend) ? read_http2(bytes.substr(http2_preface.size()))
                               : read_http1_requests(bytes);
}

void check_backends(const std::deque<FarEnd>& backends, const Testimonies& seen, bool quiet) {
  std::set<const Testimony*> delivered;
  for (const FarEnd& backend : backends) {
    const Reading reading = requests_at(backend);
    check_well_formed(reading, backend.input);
    for (const Message& request : reading.messages) {
      const Testimony& testimony = testimony_of(request, seen);
      check_request(request, testimony, backend.input);
      if (!quiet || testimony.request.head->upgrade.empty()) {
        check_body(request, testimony.request, backend.input);
      }
      // HTTP/2 can refuse a request that has been sent.
      require(
          request.method != "POST" || request.stream != 0 || delivered.insert(&testimony).second,
          "a POST is not sent twice", backend.input);
    }
  }
}

void check_client(const FarEnd& client, const std::string& address, const Testimonies& seen) {
  // The first frame is SETTINGS, and the first byte of its length is zero.
  const bool http2 = client.input.starts_with('\0');
  const auto answers_head = [&seen](const Message& response) {
    const auto& request = testimony_of(response, seen).request.head;
    return request && request->method == "HEAD";
  };
  const Reading reading =
      http2 ? read_http2(client.input) : read_http1_responses(client.input, answers_head);
  check_well_formed(reading, client.input);

  auto next = seen.begin();
  for (const Message& response : reading.messages) {
    const Testimony& testimony = testimony_of(response, seen);
    require(testimony.client == address && testimony.response.head,
            "a client gets only its own responses", client.input);
    const unsigned status = testimony.response.head->status;
    require(response.status == (http2 && status == 101 ? 200 : status), "the status is passed on",
            client.input);
    check_body(response, testimony.response, client.input);
    if (!http2) {
      next = std::ranges::find(next, seen.end(), address, &Testimony::client);
      require(next != seen.end() && &*next == &testimony,
              "responses come in the order of their requests, and none is left out", client.input);
      ++next;
    }
  }
  if (!http2) {
    check_reading_of_requests(client.output, address, seen);
  }
}

}  // namespace rouse::fuzz
