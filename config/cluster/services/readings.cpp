#include "config/cluster/services/readings.h"

#include <string>
#include <utility>
#include <variant>

#include "base/text/text.h"

namespace rouse::config {

namespace {

// A section that it leaves empty goes too.
Tree without_setting(const Tree& tree, std::string_view path) {
  Node node = *tree;
  const auto entry = node.entries.find(std::string(take_until(path, '.')));
  if (entry == node.entries.end() ||
      (!path.empty() && entry->second.value->kind != Node::Kind::map)) {
    return tree;
  }
  if (!path.empty()) {
    entry->second.value = without_setting(entry->second.value, path);
  }
  if (path.empty() || entry->second.value->entries.empty()) {
    node.entries.erase(entry);
  }
  return make_tree(std::move(node));
}

Defaults in_cluster_defaults(Defaults defaults) {
  for (const char* path : {"protocol", "tls", "ready.path", "ready.headers", "busy.path",
                           "busy.metric", "scale.limit", "doze"}) {
    defaults.settings = without_setting(defaults.settings, path);
  }
  Diagnostics diagnostics;
  defaults.settings =
      overlay(defaults.settings,
              parse_yaml("timeouts: {first_byte: never, stream_idle: never}", diagnostics));
  return defaults;
}

// Each text follows its length, so no value can pass for further annotations.
std::string key_of_reading(const std::vector<Choice>& choices, Baseline baseline) {
  std::string key(baseline == Baseline::ingress ? "i" : "c");
  for (const Choice& choice : choices) {
    for (const std::string_view text : {choice.key, choice.value}) {
      key.append(std::to_string(text.size())).append(":").append(text);
    }
  }
  return key;
}

std::vector<Annotation> annotations_chosen(const std::vector<Choice>& choices) {
  std::vector<Annotation> annotations;
  annotations.reserve(choices.size());
  for (const Choice& choice : choices) {
    annotations.push_back({.key = std::string(choice.key), .value = std::string(choice.value)});
  }
  return annotations;
}

}  // namespace

ServiceReading::ServiceReading(Settings settings, const SharedValue<Service>& usual)
    : service(settings.service, usual),
      remarks(std::move(settings.remarks)),
      needs(std::move(settings.service.needs)),
      scaled(settings.service.scaled()) {
  if (const auto& named = std::get<Kubernetes>(settings.service.driver).workload) {
    workload.edit() = named;
  }
}

template <typename Reading>
void Readings::Memory<Reading>::begin_round() {
  earlier = std::exchange(current, {});
  current.reserve(earlier.size());
}

template <typename Reading>
const Reading& Readings::Memory<Reading>::recall(std::string key, const auto& read_anew) {
  if (const auto known = current.find(key); known != current.end()) {
    return known->second;
  }
  if (auto known = earlier.extract(key)) {
    return current.insert(std::move(known)).position->second;
  }
  key.shrink_to_fit();
  return current.emplace(std::move(key), read_anew()).first->second;
}

Readings::Readings(const Defaults& defaults, const Cluster& cluster)
    : reader_(defaults, cluster),
      in_cluster_reader_(in_cluster_defaults(defaults), cluster),
      of_defaults_(reader_.read({})),
      usual_(of_defaults_.service),
      of_solvers_(AnnotationReader({}, cluster).read({}), usual_) {}

void Readings::begin_round() {
  of_services_.begin_round();
  of_routes_.begin_round();
  for_routes_.clear();
}

const ServiceReading& Readings::read(const std::vector<Choice>& choices, Baseline baseline) {
  return of_services_.recall(key_of_reading(choices, baseline), [&] {
    const AnnotationReader& reader = baseline == Baseline::ingress ? reader_ : in_cluster_reader_;
    return ServiceReading(reader.read(annotations_chosen(choices)), usual_);
  });
}

void report_remarks(const std::vector<Settings::Remark>& remarks,
                    const std::vector<Choice>& choices, const kube::Service* service,
                    Problems& problems) {
  for (const Settings::Remark& remark : remarks) {
    const std::string_view reason = remark.ignored ? "BadAnnotation" : "NoEffect";
    const Choice& choice = choices[remark.annotation];
    if (choice.source != nullptr) {
      problems.add(choice.source->reference(), reason, remark.message);
    } else if (choice.owner != nullptr) {
      problems.add(*choice.owner, reason, remark.message);
    } else if (service != nullptr) {
      problems.add(reference_to(*service), reason, remark.message);
    }
  }
}

const Settings& Readings::for_routes(const RouteOwner& source, Problems& problems) {
  return read_for_routes(*source.annotations, &source, nullptr, problems);
}

const Settings& Readings::for_routes(const kube::Ingress& ingress, Problems& problems) {
  return for_routes(RouteOwner::of(ingress), problems);
}

const Settings& Readings::for_routes(const kube::Service& service, Problems& problems) {
  return read_for_routes(service.annotations, nullptr, &service, problems);
}

// It stops at one more than the reader takes, by which that knows that there are too many.
const Settings& Readings::read_for_routes(const kube::Annotations& annotations,
                                          const RouteOwner* source, const kube::Service* service,
                                          Problems& problems) {
  if (annotations.empty()) {
    return of_defaults_;
  }
  const Settings*& known = for_routes_[&annotations];
  if (known == nullptr) {
    std::vector<Choice> choices;
    for (const auto& [key, value] : annotations) {
      if (choices.size() <= AnnotationReader::most_annotations && is_route_option(key, value)) {
        choices.push_back({.key = key, .value = value, .source = source});
      }
    }
    known = &of_routes_.recall(key_of_reading(choices, Baseline::ingress),
                               [&] { return reader_.read(annotations_chosen(choices)); });
    report_remarks(known->remarks, choices, service, problems);
  }
  return *known;
}

}  // namespace rouse::config
