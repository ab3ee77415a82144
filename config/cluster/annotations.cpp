#include "config/cluster/annotations.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text/text.h"
#include "base/time/time.h"
#include "config/cluster/annotation_keys.h"
#include "config/formats/formats.h"
#include "config/model/route_options.h"
#include "config/read/credential_files.h"
#include "config/read/reader.h"
#include "config/rules/rules.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

using Kind = Node::Kind;

constexpr size_t heaviest_annotation = size_t{1} << 20;
constexpr size_t longest_annotation_key = 63;  // As the API server has it. Its dots nest.

// `value` in as many maps as the dotted `path` has keys.
Tree nest(std::string_view path, const Tree& value) {
  const size_t dot = path.find('.');
  Node map{.kind = Kind::map};
  map.entries.emplace(
      path.substr(0, dot),
      Node::Entry{.value =
                      dot == std::string_view::npos ? value : nest(path.substr(dot + 1), value)});
  return make_tree(std::move(map));
}

Tree scalar_tree(std::string_view text) {
  return make_tree({.kind = Kind::scalar, .text = std::string(text)});
}

// The rules want one. Its names are filled in for each service.
Tree placeholder_driver() { return nest("kubernetes.service", scalar_tree("any")); }

// Annotations keep the settings of their one route in a map, so that they merge. The file has a
// list there. The rules want a host for some routes, which the Ingress gives later.
Tree with_list_of_routes(const Tree& tree) {
  Tree route = nest("host", scalar_tree("any"));
  Node listed = *tree;
  if (const auto own = listed.entries.find("routes"); own != listed.entries.end()) {
    route = overlay(route, own->second.value);
  }
  listed.entries["routes"].value = make_tree({.kind = Kind::list, .items = {route}});
  return make_tree(std::move(listed));
}

// It looks at the tree and not at the annotation's key, since a value can hold further keys.
void refuse_closed_settings(const Node& node, const std::string& path, Diagnostics& diagnostics) {
  const std::vector<std::string_view>& open = settings_open_to_tenants();
  const bool is_open = marks_of(path).tenant;
  const auto lies_below = [&path](std::string_view setting) { return lies_within(setting, path); };
  if (!is_open && (node.entries.empty() || !std::ranges::any_of(open, lies_below))) {
    diagnostics.error({}, {},
                      fmt::format("an annotation cannot set {}{}", quote(path), advice_on(path)));
    return;
  }
  for (const Tree& item : node.items) {
    refuse_closed_settings(*item, path, diagnostics);
  }
  for (const auto& [key, entry] : node.entries) {
    // The reader refuses an unknown key too, and has the better hint within a section.
    if (const std::string below = fmt::format("{}.{}", path, key);
        !is_open || service_settings().contains(below)) {
      refuse_closed_settings(*entry.value, below, diagnostics);
    }
  }
}

void refuse_page_file(const Node& node, Diagnostics& diagnostics) {
  if (const Node* page = node.find("hold.page");
      page != nullptr && !format::Boolean::matches(page->text)) {
    diagnostics.error({}, {},
                      "an annotation can set hold.page to true or false, but not to a file");
  }
}

// The annotation that a finding about `setting` is most likely about.
std::optional<size_t> blame(std::string_view setting, const std::vector<Annotation>& annotations,
                            const std::vector<Tree>& trees) {
  for (const std::string_view path : {setting, section_of(setting)}) {
    for (size_t index = trees.size(); index-- > 0;) {
      if (trees[index] &&
          (trees[index]->find(path) != nullptr || lies_within(annotations[index].key, path))) {
        return index;
      }
    }
  }
  return std::nullopt;
}

const Diagnostic& first_error(const Diagnostics& diagnostics) {
  return *std::ranges::find(diagnostics.all(), Diagnostic::Severity::error, &Diagnostic::severity);
}

std::string tell(const Annotation& annotation, const Diagnostic& diagnostic) {
  const bool placed = diagnostic.setting.empty() ||
                      lies_within(setting_of(annotation.key, annotation.value), diagnostic.setting);
  return fmt::format("rouse/{}: {}{}", annotation.key, placed ? "" : diagnostic.setting + ": ",
                     diagnostic.message);
}

Tree merge_annotations(const std::vector<Tree>& trees) {
  Tree merged = make_tree({.kind = Kind::map});
  for (const Tree& tree : trees) {
    merged = tree ? overlay(merged, tree) : merged;
  }
  return merged;
}

void remark_on_interval(Settings& settings, const std::vector<Annotation>& annotations,
                        const std::vector<Tree>& trees) {
  constexpr std::string_view setting = "busy.interval";
  if (const auto index = blame(setting, annotations, trees);
      index && trees[*index]->find(setting) != nullptr) {
    settings.remarks.push_back(
        {.annotation = *index,
         .ignored = false,
         .message = fmt::format("rouse/{}: {} is raised to {}, the least for an Ingress",
                                annotations[*index].key, setting,
                                rouse::describe(AnnotationReader::shortest_busy_interval))});
  }
}

void remark_on_doze(Settings& settings, const std::vector<Annotation>& annotations,
                    const std::vector<Tree>& trees) {
  if (const auto index = blame("doze", annotations, trees);
      index && settings.service.doze && !settings.service.scaled()) {
    settings.remarks.push_back(
        {.annotation = *index,
         .ignored = false,
         .message = fmt::format("rouse/{}: has no effect without a rouse/scale.* annotation, such "
                                "as rouse/scale.retention",
                                annotations[*index].key)});
  }
}

void keep_running(Settings& settings, const std::vector<Annotation>& annotations) {
  // There may then have been any others.
  const bool too_many = annotations.size() > AnnotationReader::most_annotations;
  for (Settings::Remark& remark : settings.remarks) {
    if (remark.ignored && settings.service.scaled() &&
        (too_many || !is_harmless_to_lose(annotations[remark.annotation].key,
                                          annotations[remark.annotation].value))) {
      settings.service.scale.retention = never;
      settings.service.scale.last_retention.reset();
      // Its steps stay, so that clients still cannot reach their paths.
      if (std::optional<Doze>& doze = settings.service.doze) {
        doze->after = never;
      }
      settings.service.tenancy->faulty_annotation =
          annotations[remark.annotation].key.substr(0, longest_annotation_key);
      remark.message += " (until this is fixed, the workload is woken but never shrunk)";
    }
  }
}

void close_routes(Settings& settings, const std::vector<Annotation>& annotations) {
  const bool too_many = annotations.size() > AnnotationReader::most_annotations;
  for (Settings::Remark& remark : settings.remarks) {
    const auto& [key, value] = annotations[remark.annotation];
    if (remark.ignored && (too_many || may_restrict_access(key, value))) {
      remark.closes = true;
      remark.message += " (until this is fixed, its routes are closed)";
      settings.closed_by = key.empty() ? "?" : key.substr(0, longest_annotation_key);
    }
  }
}

// Unsets the route options that a tree does not mention.
struct KeepMentioned {
  const Node& tree;

  template <typename Field, typename Form>
  void setting(std::string_view key, Field& field, const Form& form, Marks /*marks*/) const {
    if (tree.find(key) != nullptr) {
      return;
    }
    field.reset();
    if constexpr (requires { form.off; }) {
      *form.off = false;
    }
  }
};

// `own` is what the annotations have set.
void finish_options(Settings& settings, const Node& own, const Defaults& defaults) {
  if (settings.service.route_options->auth) {
    RouteOptions& options = settings.service.route_options.edit();
    for (const CredentialSetting& setting : credential_files_of(options)) {
      // No annotation can name another.
      if (const auto known = defaults.credentials.find(*setting.contents->file);
          known != defaults.credentials.end()) {
        setting.contents->text = known->second;
      }
    }
    if (auto& forward = options.auth->forward) {
      forward->of_tenant = own.find("auth.forward.url") != nullptr;
    }
  }
  RouteOptions annotated = *settings.service.route_options;
  KeepMentioned keep{.tree = own};
  describe(keep, annotated);
  if (annotated != RouteOptions{}) {
    settings.annotated = SharedValue(std::move(annotated));
  }
}

}  // namespace

AnnotationReader::AnnotationReader(const Defaults& defaults, const Cluster& cluster)
    : defaults_{.settings = overlay(defaults.for_ingresses(), placeholder_driver()),
                .folder = defaults.folder,
                .page_html = defaults.page_html,
                .credentials = defaults.credentials},
      cluster_{.peers = cluster.peers, .gpu_metrics = cluster.gpu_metrics} {}

void AnnotationReader::check_defaults(Diagnostics& diagnostics) const {
  interpret(merge_annotations({}), diagnostics);
}

Settings AnnotationReader::read(const std::vector<Annotation>& annotations) const {
  Settings settings;
  std::vector<Tree> trees(annotations.size());
  const auto remark = [&](size_t index, const Diagnostic& diagnostic) {
    settings.remarks.push_back({.annotation = index,
                                .ignored = diagnostic.severity == Diagnostic::Severity::error,
                                .message = tell(annotations[index], diagnostic)});
  };
  for (size_t index = 0; index < annotations.size(); ++index) {
    Diagnostics diagnostics;
    if (index + most_annotations < annotations.size()) {
      diagnostics.error({}, {}, fmt::format("a service takes {} annotations", most_annotations));
    } else {
      trees[index] = parse(annotations[index], diagnostics);
    }
    if (!trees[index]) {
      remark(index, first_error(diagnostics));
    }
  }

  // Those that are sound by themselves may yet clash. One goes in each round, until the rest agree.
  Diagnostics diagnostics;
  std::optional<Service> service = interpret(merge_annotations(trees), diagnostics);
  while (!service) {
    const Diagnostic& error = first_error(diagnostics);
    const auto any = std::ranges::find_if(trees, [](const Tree& tree) { return tree != nullptr; });
    const size_t index =
        blame(error.setting, annotations, trees).value_or(static_cast<size_t>(any - trees.begin()));
    trees.at(index).reset();  // The defaults alone have passed check_defaults().
    remark(index, error);
    diagnostics = {};
    service = interpret(merge_annotations(trees), diagnostics);
  }
  for (const Diagnostic& warning : diagnostics.all()) {
    if (const auto index = blame(warning.setting, annotations, trees)) {
      remark(*index, warning);
    }
  }

  if (service->busy.interval < shortest_busy_interval) {
    service->busy.interval = shortest_busy_interval;
    remark_on_interval(settings, annotations, trees);
  }

  settings.service = *std::move(service);
  Route match = std::exchange(settings.service.routes, {}).front();
  match.host.clear();
  if (match != Route{}) {
    settings.route = SharedValue(std::move(match));
  }
  finish_options(settings, *merge_annotations(trees), defaults_);
  if (Page& page = settings.service.hold.page; page.file) {
    page.html = defaults_.page_html;  // No annotation can name another.
  }
  settings.service.tenancy = {.opted_in = std::ranges::any_of(annotations, [](const auto& each) {
                                return section_of(each.key) == "scale";
                              })};
  remark_on_doze(settings, annotations, trees);
  keep_running(settings, annotations);
  close_routes(settings, annotations);
  return settings;
}

Tree AnnotationReader::parse(const Annotation& annotation, Diagnostics& diagnostics) const {
  if (annotation.key.size() > longest_annotation_key) {
    diagnostics.error({}, {}, fmt::format("has a name of over {} bytes", longest_annotation_key));
    return nullptr;
  }
  if (annotation.value.size() > longest_value) {
    diagnostics.error({}, {}, fmt::format("is over {} KiB long", longest_value >> 10));
    return nullptr;
  }
  // Most likely a template's variable was unset.
  if (trim(annotation.value).empty()) {
    diagnostics.error({}, {}, "has no value");
    return nullptr;
  }
  if (section_of(annotation.key) == "routes") {
    diagnostics.error({}, {}, "an annotation cannot set \"routes\", which are the Ingress's rules");
    return nullptr;
  }
  const std::string setting = setting_of(annotation.key, annotation.value);
  const Tree value = is_plain_text(setting, annotation.value)
                         ? scalar_tree(trim(annotation.value))
                         : parse_yaml(annotation.value, diagnostics, heaviest_annotation);
  if (diagnostics.has_errors()) {
    return nullptr;
  }
  Tree tree = nest(setting, value);
  const auto& [section, entry] = *tree->entries.begin();
  refuse_closed_settings(*entry.value, section, diagnostics);
  refuse_page_file(*tree, diagnostics);
  if (!diagnostics.has_errors()) {
    config::check_defaults(*with_list_of_routes(tree), defaults_.folder, diagnostics,
                           Source::annotations);
  }
  return diagnostics.has_errors() ? nullptr : std::move(tree);
}

std::optional<Service> AnnotationReader::interpret(const Tree& own,
                                                   Diagnostics& diagnostics) const {
  constexpr std::string_view place = "services.any";
  const Tree effective = nest(place, inherit(*defaults_.settings, with_list_of_routes(own)));
  Reading reading = read_config(*effective, defaults_.folder, diagnostics, Source::annotations);
  reading.config.cluster = cluster_;
  apply_rules(reading, *effective, *nest(place, own), defaults_.folder, diagnostics);
  return diagnostics.has_errors() ? std::nullopt
                                  : std::optional(std::move(reading.config.services.front()));
}

}  // namespace rouse::config
