#include "config/cluster/services/choices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/service.h"

namespace rouse::config {
namespace {

std::vector<Choice> choose_written(const Target& target, Problems& problems) {
  std::vector<Choice> choices;
  std::map<std::string_view, Choice> by_key;
  const auto take = [&](const kube::Annotations& annotations, const RouteOwner* source) {
    std::ptrdiff_t taken = 0;
    for (const auto& [key, value] : annotations) {
      if (choices.size() > AnnotationReader::most_annotations) {
        return;
      }
      const ScaleSwitch wish = key == "scale" ? scale_switch_of(annotations) : ScaleSwitch::unset;
      if (wish == ScaleSwitch::off || is_route_option(key, value)) {
        continue;
      }
      const Choice choice{
          .key = key,
          .value = wish == ScaleSwitch::on ? bare_opt_in.value : std::string_view(value),
          .source = source};
      const auto [known, added] = by_key.emplace(key, choice);
      const Choice& winner = known->second;
      if (added) {
        choices.insert(choices.begin() + taken++, winner);
      } else if (source != nullptr && winner.source != nullptr && winner.value != choice.value) {
        problems.add(source->reference(), "NoEffect",
                     fmt::format("rouse/{}: has no effect on the Service {}, for which the older "
                                 "{} {} has another value",
                                 key, quote(target.service->name), winner.source->kind,
                                 quote(winner.source->name)));
      }
    }
  };
  take(target.service->annotations, nullptr);
  for (const Target::Source& source : target.sources) {
    take(*source.object.annotations, &source.object);
  }
  return choices;
}

std::vector<Choice> choose_of_workload(const WorkloadOutline& workload) {
  std::vector<Choice> choices;
  const ScaleSwitch wish = scale_switch_of(workload.annotations);
  if (wish == ScaleSwitch::on) {
    choices.push_back(bare_opt_in);
  }
  for (const auto& [key, value] : workload.annotations) {
    const bool is_switch = key == "scale" && wish != ScaleSwitch::unset;
    const bool is_overruled = wish >= ScaleSwitch::off && section_of(key) == "scale";
    if (choices.size() <= AnnotationReader::most_annotations && !is_switch && !is_overruled &&
        !is_route_option(key, value)) {
      choices.push_back({.key = key, .value = value, .owner = &workload.object});
    }
  }
  return choices;
}

using ChoicesByKey = std::map<std::string_view, Choice>;

const Annotation* find_translated(const Target::Source& source, std::string_view key) {
  const auto found = std::ranges::find(*source.translated, key, &Annotation::key);
  return found == source.translated->end() ? nullptr : &*found;
}

bool outranks_translation(const Annotation& younger, const Choice& older) {
  if (younger.key.starts_with("timeouts.")) {
    return format::Time::parse(younger.value) > format::Time::parse(older.value);
  }
  return younger.key == "tls.verify" && younger.value == "true";
}

// A grant lets another namespace send requests, and not change how the Service gets everyone
// else's.
bool is_imposed(const Target& target, const Target::Source& source, std::string_view key) {
  const auto lacks_it = [key](const auto& each) { return find_translated(each, key) == nullptr; };
  return source.object.namespace_name != target.namespace_name() &&
         !target.service->annotations.contains(key) &&
         (target.callers || std::ranges::any_of(target.sources, lacks_it));
}

// To ingress-nginx these belong to a path, so one service must do for all of them: it verifies if
// any does, and waits as long as the most patient.
ChoicesByKey choose_translated(const Target& target, Problems& problems) {
  ChoicesByKey by_key;
  for (const Target::Source& source : target.sources) {
    for (const Annotation& annotation : *source.translated) {
      if (is_imposed(target, source, annotation.key)) {
        problems.add(source.object.reference(), "NoEffect",
                     fmt::format("it cannot set the {0} of the Service {1}, which is in another "
                                 "namespace and has other users; put rouse/{0} on that Service",
                                 annotation.key, quote(target.service->name)));
        continue;
      }
      const Choice choice{
          .key = annotation.key, .value = annotation.value, .source = &source.object};
      Choice& winner = by_key.try_emplace(choice.key, choice).first->second;
      if (winner.source != &source.object && outranks_translation(annotation, winner)) {
        winner = choice;
      }
    }
  }
  // An Ingress that sets no timeout counts on the default.
  const auto keep_default = [&](std::string_view key, Duration usual) {
    const auto lacks_it = [key](const auto& source) {
      return find_translated(source, key) == nullptr;
    };
    const auto chosen = by_key.find(key);
    if (chosen != by_key.end() && std::ranges::any_of(target.sources, lacks_it) &&
        format::Time::parse(chosen->second.value) < usual) {
      by_key.erase(chosen);
    }
  };
  const ServiceTimeouts defaults;
  keep_default("timeouts.connect", defaults.connect);
  keep_default("timeouts.first_byte", defaults.first_byte);
  keep_default("timeouts.stream_idle", defaults.stream_idle);
  return by_key;
}

// Tells the Ingresses that asked for something else, if only by saying nothing.
void report_overruled(const Target& target, const Choice& winner, Problems& problems) {
  for (const Target::Source& source : target.sources) {
    const Annotation* own = find_translated(source, winner.key);
    if ((own == nullptr || own->value != winner.value) && !source.ignores_translation) {
      problems.add(source.object.reference(), "NoEffect",
                   fmt::format("the Service {} gets its {} from the {} {}, since all routes "
                               "to one port share it",
                               quote(target.service->name), winner.key, winner.source->kind,
                               quote(winner.source->name)));
    }
  }
}

}  // namespace

std::vector<Choice> choose_annotations(const Target& target, Problems& problems) {
  if (target.service == nullptr) {
    return choose_of_workload(*target.workload);
  }
  std::vector<Choice> choices = choose_written(target, problems);
  ChoicesByKey translated = choose_translated(target, problems);
  for (const Choice& written : choices) {
    translated.erase(written.key);
    // Whoever writes to rouse about TLS gets its default, which is to verify.
    if (written.key == "tls" || written.key.starts_with("tls.")) {
      translated.erase("tls.verify");
    }
    if (written.key == "tls.verify" && equal_ignoring_case(trim(written.value), "false")) {
      translated.erase("tls.ca_secret");
    }
  }
  for (const auto& [key, choice] : translated) {
    choices.insert(choices.begin(), choice);
    if (!key.starts_with("timeouts.")) {
      report_overruled(target, choice, problems);
    }
  }
  return choices;
}

}  // namespace rouse::config
