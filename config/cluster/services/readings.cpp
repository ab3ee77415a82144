#include "config/cluster/services/readings.h"

#include <string>
#include <utility>

namespace rouse::config {

Readings::Readings(const Defaults& defaults, const Cluster& cluster)
    : reader_(defaults, cluster),
      of_defaults_(reader_.read({})),
      of_solvers_(AnnotationReader({}, cluster).read({})) {}

void Readings::begin_round() {
  earlier_ = std::exchange(current_, {});
  for_routes_.clear();
}

const Settings& Readings::read(const std::vector<Choice>& choices, const kube::Service* service,
                               Problems& problems) {
  std::vector<Annotation> annotations;
  annotations.reserve(choices.size());
  for (const Choice& choice : choices) {
    annotations.push_back({.key = std::string(choice.key), .value = std::string(choice.value)});
  }
  current_.insert(earlier_.extract(annotations));
  auto reading = current_.find(annotations);
  if (reading == current_.end()) {
    reading = current_.emplace(annotations, reader_.read(annotations)).first;
  }
  for (const Settings::Remark& remark : reading->second.remarks) {
    const std::string_view reason = remark.ignored ? "BadAnnotation" : "NoEffect";
    if (const kube::Ingress* ingress = choices[remark.annotation].ingress) {
      problems.add(*ingress, reason, remark.message);
    } else if (service != nullptr) {
      problems.add(reference_to(*service), reason, remark.message);
    }
  }
  return reading->second;
}

const Settings& Readings::for_routes(const kube::Ingress& ingress, Problems& problems) {
  return read_for_routes(ingress.annotations, &ingress, nullptr, problems);
}

const Settings& Readings::for_routes(const kube::Service& service, Problems& problems) {
  return read_for_routes(service.annotations, nullptr, &service, problems);
}

// It stops at one more than the reader takes, by which that knows that there are too many.
const Settings& Readings::read_for_routes(const kube::Annotations& annotations,
                                          const kube::Ingress* ingress,
                                          const kube::Service* service, Problems& problems) {
  if (annotations.empty()) {
    return of_defaults_;
  }
  const Settings*& known = for_routes_[&annotations];
  if (known == nullptr) {
    std::vector<Choice> choices;
    for (const auto& [key, value] : annotations) {
      if (choices.size() <= AnnotationReader::most_annotations && is_route_option(key, value)) {
        choices.push_back({.key = key, .value = value, .ingress = ingress});
      }
    }
    known = &read(choices, service, problems);
  }
  return *known;
}

}  // namespace rouse::config
