#include "conformance/support/harness/backend.h"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "base/text/text.h"
#include "conformance/support/harness/programs.h"

namespace rouse::conformance {

std::vector<Event> parse_journal(std::string_view text) {
  std::vector<Event> events;
  // A last line without its end is still being written.
  while (text.find('\n') != std::string_view::npos) {
    std::istringstream line{std::string(take_until(text, '\n'))};
    Event event;
    if (int64_t time = 0; line >> time >> event.pid >> event.kind) {
      event.time = Instant(Duration(time));
      line >> event.id >> event.method >> event.target >> event.body.size >> event.body.hash;
      events.push_back(event);
    }
  }
  return events;
}

Arguments Journal::command(const Arguments& flags) const {
  Arguments words{backend_program(), "--journal", path()};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

std::string Journal::driver(const Arguments& flags) const { return process_driver(command(flags)); }

std::vector<Event> Journal::events(std::string_view kind) const {
  std::vector<Event> all = events();
  std::erase_if(all, [kind](const Event& event) { return event.kind != kind; });
  return all;
}

Event Journal::wait_for(std::string_view kind, size_t index) const {
  if (!eventually([&] { return count(kind) > index; })) {
    throw std::runtime_error("the journal lacks a '" + std::string(kind) + "':\n" +
                             folder_.read("journal").substr(0, 4000));
  }
  return events(kind)[index];
}

int Journal::most_at_once() const {
  int most = count("request") > 0 ? 1 : 0;
  for (const Event& crowd : events("crowd")) {
    most = std::max(most, std::stoi(crowd.id));
  }
  return most;
}

RunningBackend::RunningBackend(const Arguments& flags)
    : child_(journal_.command(flags), {{"PORT", "0"}}) {
  journal_.wait_for("listen");
  const std::string announcement = child_.output();
  address_.port = static_cast<uint16_t>(std::stoi(announcement.substr(announcement.rfind(' '))));
}

std::string RunningBackend::driver() const {
  return "static: {endpoints: " + yaml_list({address_.text()}) + "}";
}

std::string yaml_list(const Arguments& words) {
  std::ostringstream list;
  list << '[';
  for (const std::string& word : words) {
    list << (&word == words.data() ? "" : ", ") << std::quoted(word);
  }
  list << ']';
  return list.str();
}

std::string process_driver(const Arguments& command) {
  return "process: {command: " + yaml_list(command) + "}";
}

}  // namespace rouse::conformance
