#include "config/cluster/services/readings.h"

#include <string>
#include <utility>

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

}  // namespace

Readings::Readings(const Defaults& defaults, const Cluster& cluster)
    : reader_(defaults, cluster),
      in_cluster_reader_(in_cluster_defaults(defaults), cluster),
      of_defaults_(reader_.read({})),
      of_solvers_(AnnotationReader({}, cluster).read({})) {}

void Readings::begin_round() {
  earlier_ = std::exchange(current_, {});
  for_routes_.clear();
}

const Settings& Readings::read(const std::vector<Choice>& choices, Baseline baseline) {
  Key key{baseline, {}};
  std::vector<Annotation>& annotations = key.second;
  annotations.reserve(choices.size());
  for (const Choice& choice : choices) {
    annotations.push_back({.key = std::string(choice.key), .value = std::string(choice.value)});
  }
  current_.insert(earlier_.extract(key));
  auto reading = current_.find(key);
  if (reading == current_.end()) {
    const AnnotationReader& reader = baseline == Baseline::ingress ? reader_ : in_cluster_reader_;
    reading = current_.emplace(key, reader.read(annotations)).first;
  }
  return reading->second;
}

void report_remarks(const Settings& settings, const std::vector<Choice>& choices,
                    const kube::Service* service, Problems& problems) {
  for (const Settings::Remark& remark : settings.remarks) {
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
    known = &read(choices);
    report_remarks(*known, choices, service, problems);
  }
  return *known;
}

}  // namespace rouse::config
