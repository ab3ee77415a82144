#include "app/upgrade/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace rouse::app {
namespace {
namespace stored {

using Json = nlohmann::json;

// Each struct's keys, once, for a Writer or a Reader.

void keys(auto& v, activator::HandedOutput& output) {
  v.descriptor("pipe", output.pipe);
  v("recent", output.recent);
  v("open_line", output.open_line);
}

void keys(auto& v, activator::OutputHistory::Excerpt& output) {
  v("id", output.end.history);
  v("end", output.end.line);
  v("lines", output.lines);
}

void keys(auto& v, activator::HandedProcess& process) {
  v("id", process.id);
  v("state", process.state);
  v("port", process.port);
  v("socket_folder", process.socket);
  v("supervisor", process.supervisor);
  v("command", process.command);
  v.descriptor("link", process.link);
  v("output", process.output);
  v("devices", process.devices);
  v("frozen", process.frozen);
}

void keys(auto& v, activator::HandedProcesses& processes) {
  v("size", processes.size);
  v("runs_started", processes.runs_started);
  v("runs", processes.runs);
  v("next_devices", processes.next_devices);
}

void keys(auto& v, activator::HandedCommand& command) {
  v("output", command.output);
  v.descriptor("relay", command.relay);
  v.descriptor("report", command.report);
  v("cut_short", command.cut_short);
}

void keys(auto& v, activator::HandedCommands& commands) {
  v("phase", commands.phase);
  v("origin", commands.origin);
  v("contact", commands.contact);
  v("wanted", commands.wanted);
  v("runs", commands.runs);
  v("addresses", commands.addresses);
  v("silent_since", commands.silent_since);
  v("stop_fault", commands.stop_fault);
  v("stop_failures", commands.stop_failures);
  v("start", commands.start);
  v("stop", commands.stop);
  v("devices", commands.devices);
  v("next_devices", commands.next_devices);
}

void keys(auto& v, config::FileVariable& variable) {
  v("name", variable.name);
  v("value", variable.value);
}

void keys(auto& v, FormerSettings& settings) {
  v("yaml", settings.yaml);
  v("needs", settings.needs);
  v("pool", settings.pool);
  v("speaks_http", settings.speaks_http);
  v("variables", settings.variables);
}

void keys(auto& v, activator::Visit& visit) {
  v("time", visit.time);
  v("client", visit.client);
  v("method", visit.method);
  v("path", visit.path);
  v("user_agent", visit.user_agent);
}

void keys(auto& v, activator::DozeRecord& doze) {
  v("id", doze.id);
  v("complete", doze.complete);
  v("replicas", doze.replicas);
}

void keys(auto& v, Handover::Service& service) {
  v("name", service.name);
  v("settings", service.settings);
  v("backends", service.state.backends);
  v("ready", service.state.ready);
  v("output", service.state.output);
  v("awake_since", service.state.awake_since);
  v("last_visit", service.state.last_visit);
  v("history", service.state.history);
  activator::HandedWorkload& workload = service.state.workload;
  v("last_use", workload.last_use);
  v("pinned_until", workload.pinned_until);
  v("starting_since", workload.starting_since);
  v("wake_ordered", workload.wake_ordered);
  v("last_size", workload.last_size);
  v("doze", workload.doze);
}

void keys(auto& v, HandedListener& listener) {
  v("asked", listener.asked);
  v("bound", listener.bound);
  v.descriptors("sockets", listener.sockets);
}

void keys(auto& v, HandedPredecessor& predecessor) {
  v("pid", predecessor.pid);
  v.descriptor("link", predecessor.link);
  v("stands_in", predecessor.stands_in);
  v("done", predecessor.done);
}

void keys(auto& v, Handover& handover) {
  v("listeners", handover.listeners);
  v("activated", handover.activated);
  v("admin", handover.admin);
  v("services", handover.services);
  v("acme_answers", handover.acme_answers);
  v("predecessors", handover.predecessors);
  v("sender", handover.sender);
}

void keys(auto& v, activator::ReadyBackend& backend) {
  v("id", backend.id);
  v("replica", backend.replica);
  v("address", backend.address);
  v("protocol", backend.protocol);
}

void keys(auto& v, activator::BackendUsage& usage) {
  v("address", usage.address);
  v("in_flight", usage.in_flight);
  v("last_end", usage.last_end);
}

void keys(auto& v, message::Ready& ready) {
  v("pid", ready.pid);
  v("release", ready.release);
}

void keys(auto& v, message::Failed& failed) { v("cause", failed.cause); }

void keys(auto& v, message::Snapshot& message) {
  activator::EndpointSnapshot& snapshot = message.snapshot;
  v("service", message.service);
  v("serial", snapshot.serial);
  v("scaled", snapshot.scaled);
  v("backends", snapshot.backends);
  v("refuse_until", snapshot.refuse_until);
  v("failing_until", snapshot.failing_until);
  v("waking_since", snapshot.waking_since);
  v("usual_wake", snapshot.usual_wake);
  v("stalled_from", snapshot.stalled_from);
  v("dozing", snapshot.dozing);
}

void keys(auto& v, message::NoSuchService& message) { v("service", message.service); }

void keys(auto& v, message::UsagePoll& poll) {
  v("id", poll.id);
  v("service", poll.service);
}

void keys(auto& v, message::Demand& demand) {
  v("service", demand.service);
  v("serial", demand.serial);
  v("visit", demand.visit);
}

void keys(auto& v, message::Load& load) {
  v("service", load.service);
  v("start", load.step.start);
  v("area", load.step.area);
  v("peak", load.step.peak);
  v("responses", load.step.responses);
  v("response_time", load.step.response_time);
}

void keys(auto& v, message::Trouble& trouble) {
  v("service", trouble.service);
  v("endpoint", trouble.endpoint);
}

void keys(auto& v, message::UsageReport& report) {
  v("id", report.id);
  v("service", report.service);
  v("in_flight", report.usage.in_flight);
  v("held", report.usage.held);
  v("closing", report.usage.closing);
  v("last_end", report.usage.last_end);
  v("last_end_unlisted", report.usage.last_end_unlisted);
  v("backends", report.usage.backends);
  v("last_visit", report.usage.last_visit);
  v("oldest", report.usage.oldest);
}

void keys(auto& v, message::Signal& signal) { v("number", signal.number); }

// The names of an enum's values and of a variant's alternatives, in their order.
using Name = std::string_view;

constexpr auto names_of(activator::HandedProcess::State /*type*/) {
  return std::to_array<Name>({"running", "stopping"});
}

constexpr auto names_of(config::Protocol /*type*/) {
  return std::to_array<Name>({"http1", "http2"});
}

auto names_of(const activator::HandedBackends& /*type*/) {
  return std::to_array<Name>({"none", "process", "commands"});
}

auto names_of(const message::Any& /*type*/) {
  return std::to_array<Name>({"", "prepared", "ready", "failed", "go", "snapshot",
                              "no_such_service", "usage_poll", "stop", "cut", "exiting", "demand",
                              "load", "trouble", "usage", "done", "signal"});
}

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

class Writer {
 public:
  explicit Writer(std::vector<int>& descriptors) : descriptors_(descriptors) {}

  void operator()(const char* key, auto& value) { object_[key] = write(value); }

  void descriptor(const char* key, int fd) {
    if (fd >= 0) {
      object_[key] = enlist(fd);
    }
  }

  void descriptors(const char* key, const std::vector<int>& fds) {
    for (const int fd : fds) {
      object_[key].push_back(enlist(fd));
    }
  }

  template <typename T>
  Json write(T& value) {
    if constexpr (Plain<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return std::string(names_of(value).at(static_cast<size_t>(value)));
    } else {
      Writer inner(descriptors_);
      if constexpr (!std::is_empty_v<T>) {
        keys(inner, value);
      }
      return std::move(inner.object_);
    }
  }

  template <typename... Kinds>
  Json write(std::variant<Kinds...>& value) {
    Json json = std::visit([this](auto& kind) { return this->write(kind); }, value);
    json["kind"] = std::string(names_of(value).at(value.index()));
    return json;
  }

  template <typename T>
  Json write(std::optional<T>& value) {
    return value ? write(*value) : Json();
  }

  template <typename T>
  Json write(std::vector<T>& items) {
    Json list = Json::array();
    for (T& item : items) {
      list.push_back(write(item));
    }
    return list;
  }

  template <typename T>
  Json write(std::map<std::string, T>& entries) {
    Json map = Json::object();
    for (auto& [key, value] : entries) {
      map[key] = write(value);
    }
    return map;
  }

  static Json write(Duration& span) { return std::chrono::nanoseconds(span).count(); }
  static Json write(Instant& time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
  }
  static Json write(Ip& ip) { return ip.text(); }

  static Json write(SocketAddress& address) {
    if (!address.path) {
      return {{"ip", address.ip.text()}, {"port", address.port}};
    }
    const auto listener = address.path.listener();
    return {{"path", address.path.text()}, {"listener", listener ? Json(*listener) : Json()}};
  }

 private:
  size_t enlist(int fd) {
    descriptors_.push_back(fd);
    return descriptors_.size() - 1;
  }

  std::vector<int>& descriptors_;
  Json object_ = Json::object();
};

// It throws std::exception.
class Reader {
 public:
  Reader(const Json& object, const std::vector<int>& descriptors)
      : object_(object), descriptors_(descriptors) {}

  void operator()(const char* key, auto& value) const {
    if (object_.contains(key) && !object_.at(key).is_null()) {
      read(object_.at(key), value);
    }
  }

  void descriptor(const char* key, int& fd) const {
    if (object_.contains(key)) {
      fd = descriptors_.at(object_.at(key).get<size_t>());
    }
  }

  void descriptors(const char* key, std::vector<int>& fds) const {
    for (const size_t place : object_.value(key, std::vector<size_t>())) {
      fds.push_back(descriptors_.at(place));
    }
  }

  template <typename T>
  void read(const Json& json, T& value) const {
    if constexpr (Plain<T>) {
      json.get_to(value);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(place_of(json, names_of(value)));
    } else if constexpr (!std::is_empty_v<T>) {
      const Reader inner(json, descriptors_);
      keys(inner, value);
    }
  }

  template <typename... Kinds>
  void read(const Json& json, std::variant<Kinds...>& value) const {
    static_assert(std::tuple_size_v<decltype(names_of(value))> == sizeof...(Kinds));
    const size_t wanted = place_of(json.at("kind"), names_of(value));
    size_t place = 0;
    ((place++ == wanted ? read(json, value.template emplace<Kinds>()) : void()), ...);
  }

  template <typename T>
  void read(const Json& json, std::optional<T>& value) const {
    read(json, value.emplace());
  }

  template <typename T>
  void read(const Json& json, std::vector<T>& items) const {
    for (const Json& item : json) {
      read(item, items.emplace_back());
    }
  }

  template <typename T>
  void read(const Json& json, std::map<std::string, T>& entries) const {
    for (const auto& [key, value] : json.items()) {
      read(value, entries[key]);
    }
  }

  static void read(const Json& json, Duration& span) {
    span = std::chrono::nanoseconds(json.get<int64_t>());
  }
  static void read(const Json& json, Instant& time) {
    time = Instant(std::chrono::nanoseconds(json.get<int64_t>()));
  }
  static void read(const Json& json, Ip& ip) { ip = Ip::parse(json.get<std::string>()).value(); }

  static void read(const Json& json, SocketAddress& address) {
    if (!json.contains("path")) {
      read(json.at("ip"), address.ip);
      json.at("port").get_to(address.port);
      return;
    }
    const Json& listener = json.at("listener");
    address = SocketAddress::at(
        UnixPath(json.at("path").get<std::string>(),
                 listener.is_null() ? std::nullopt : std::optional(listener.get<uid_t>())));
  }

 private:
  static size_t place_of(const Json& json, const auto& names) {
    const auto name = json.get<std::string>();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw std::runtime_error(fmt::format(R"(this release does not know "{}")", name));
    }
    return static_cast<size_t>(found - names.begin());
  }

  const Json& object_;
  const std::vector<int>& descriptors_;
};

// What a backend prints need not be UTF-8.
std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace stored
}  // namespace

Parcel write_handover(Handover handover) {
  Parcel parcel;
  stored::Json json = stored::Writer(parcel.descriptors).write(handover);
  json["version"] = Handover::version;
  parcel.text = stored::text_of(json);
  return parcel;
}

Handover read_handover(const Parcel& parcel) try {
  const auto json = stored::Json::parse(parcel.text);
  if (const auto version = json.at("version").get<unsigned>(); version > Handover::version) {
    throw std::runtime_error(fmt::format("it has version {}, and this release reads none above {}",
                                         version, Handover::version));
  }
  Handover handover;
  stored::Reader(json, parcel.descriptors).read(json, handover);
  return handover;
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("cannot read the handover: {}", error.what()));
}

std::string write_message(message::Any message) {
  std::vector<int> no_descriptors;
  return stored::text_of(stored::Writer(no_descriptors).write(message));
}

message::Any read_message(std::string_view text) try {
  const auto json = stored::Json::parse(text);
  message::Any message;
  stored::Reader(json, {}).read(json, message);
  return message;
} catch (const std::exception&) {
  return {};
}

}  // namespace rouse::app
