#include "policies/scenario.hpp"

#include <fmt/format.h>

#include "admission/admission.hpp"
#include "admission/decode.hpp"
#include "admission/response.hpp"
#include "base/json_document.hpp"
#include "base/json_writer.hpp"

namespace portcullis::test {
namespace {

std::string to_json(const std::string& text) {
  std::string converted = "null";
  yaml::parse(text, "test", [&](const yaml::Node& node) { converted = yaml::to_json(node); });
  return converted;
}

std::string header(std::string_view kind, const std::string& ref, const std::string& labels) {
  const std::size_t slash = ref.find('/');
  const bool namespaced = slash != std::string::npos;
  return fmt::format(
      "apiVersion: rbac.authorization.k8s.io/v1\nkind: {}{}\n"
      "metadata: {{namespace: {}, name: {}, labels: {{{}}}}}\n",
      namespaced ? "" : "Cluster", kind, quote(namespaced ? ref.substr(0, slash) : ""),
      quote(ref.substr(slash + 1)), labels);
}

/// Facts that cannot go stale, and images that are known at once or never.
class FixedFacts final : public Admission::Environment, public ImageSource {
 public:
  FixedFacts(Snapshot snapshot, std::vector<ImageFacts> images)
      : snapshot_(std::make_shared<const Snapshot>(std::move(snapshot))),
        images_(std::move(images)) {}

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override { return snapshot_; }
  [[nodiscard]] PendingWrites* pending_writes() const override { return nullptr; }
  [[nodiscard]] std::shared_ptr<const Leadership> leadership() const override { return nullptr; }
  [[nodiscard]] ImageSource& images() const override { return *self_; }

  std::shared_ptr<const ImageFacts> cached(const ImageQuery& query) override {
    const auto found = std::ranges::find(images_, query.image, &ImageFacts::image);
    return std::make_shared<const ImageFacts>(found == images_.end() ? ImageFacts{.failure = "down"}
                                                                     : *found);
  }
  void request(const ImageQuery& query, Deadline /*deadline*/,
               std::function<void(std::shared_ptr<const ImageFacts>)> done) override {
    done(cached(query));
  }

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<ImageFacts> images_;
  ImageSource* self_ = this;
};

std::string review_of(const Scenario& scenario) {
  const JsonDocument object(to_json(scenario.object));
  const JsonDocument old(to_json(scenario.old));
  const KindInfo& kind = info(kind_of(object.root() ? object.root() : old.root()));
  const NamedUser named(scenario.user.empty() ? "admin" : scenario.user,
                        std::vector<std::string>(scenario.user.empty() ? 1 : 0, "system:masters"));
  const std::string_view change = object.root() ? "UPDATE" : "DELETE";
  const JsonValue request{
      {"uid", "1"},
      {"kind", JsonValue{{"group", kind.group}, {"kind", kind.name}}},
      {"operation", old.root() ? change : "CREATE"},
      {"dryRun", scenario.dry_run},
      {"userInfo", JsonValue{{"username", named.user().name}, {"groups", named.user().groups}}},
      {"object", editable(object.root())},
      {"oldObject", editable(old.root())}};
  return serialize(JsonValue{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}});
}

template <typename Render>
std::string judge(const Scenario& scenario, const Render& render) {
  const Engine engine = engine_for(scenario.config, scenario.policies);
  const auto discovery = std::make_shared<Discovery>(Discovery::built_in());
  Snapshot snapshot{.rbac = {}, .discovery = discovery, .has_rbac = true, .live = scenario.live};
  for (const std::string& object : scenario.state) {
    if (object.starts_with("apiVersion: apiextensions")) {
      discovery->add_definition(JsonDocument(to_json(object)).root());
    } else {
      snapshot.rbac.put(stored(object));
    }
  }
  snapshot.rbac.settle();

  const FixedFacts facts(std::move(snapshot), scenario.images);
  const JsonDocument document(review_of(scenario));
  const DecodedReview decoded(document.root());
  Admission admission(decoded.review(), engine, facts, {.stage = scenario.stage});
  while (!std::holds_alternative<Admission::Respond>(admission.resume({}))) {
  }
  Verdict verdict = admission.verdict();
  std::erase_if(verdict.decisions, [&](const Decision& decision) {
    return !scenario.policy.empty() && decision.policy->definition.name != scenario.policy;
  });
  return render(decoded.id(), verdict);
}

}  // namespace

std::string Scenario::findings() const {
  return judge(*this, [](const ReviewId& /*id*/, const Verdict& verdict) {
    std::string text;
    for (const Decision& decision : verdict.decisions) {
      const Finding& finding = decision.finding;
      text +=
          fmt::format("{} {}: {}\n{}\n", to_string(decision.action), finding.field, finding.message,
                      finding.fixes.empty() ? "" : to_text(finding.fixes.front(), ""));
    }
    return text;
  });
}

std::string Scenario::actions() const {
  return judge(*this, [](const ReviewId& /*id*/, const Verdict& verdict) {
    std::string text;
    for (const Decision& decision : verdict.decisions) {
      text.append(text.empty() ? "" : " ").append(to_string(decision.action));
    }
    return text;
  });
}

std::string Scenario::response() const { return judge(*this, render_response); }

std::string role(const std::string& ref, const std::string& rules, const std::string& more,
                 const std::string& labels) {
  return fmt::format("{}rules:\n{}\n{}", header("Role", ref, labels), rules, more);
}

std::string binding(const std::string& ref, const std::string& to, const std::string& subjects) {
  const bool to_role = to.starts_with("Role/");
  return fmt::format("{}roleRef: {{kind: {}, name: {}}}\nsubjects: [{}]\n",
                     header("RoleBinding", ref, ""), to_role ? "Role" : "ClusterRole",
                     quote(to.substr(to.find('/') + 1)), subjects);
}

std::string rule(const std::string& groups, const std::string& resources,
                 const std::string& verbs) {
  const auto list = [](std::string_view words) {
    std::string items = quote(take_until(words, ' '));
    while (!words.empty()) {
      items += ", " + quote(take_until(words, ' '));
    }
    return items;
  };
  return fmt::format("- apiGroups: [{}]\n  resources: [{}]\n  verbs: [{}]\n", list(groups),
                     list(resources), list(verbs));
}

std::string user(const std::string& name) {
  return fmt::format("{{kind: User, name: {}}},", quote(name));
}
std::string group(const std::string& name) {
  return fmt::format("{{kind: Group, name: {}}},", quote(name));
}

std::string definition(const std::string& name) {
  return fmt::format(
      "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {}}}",
      name);
}

Engine engine_for(const std::string& config, std::span<const PolicyDefinition> policies) {
  SettingsTree tree;
  Engine::add_defaults(tree, policies);
  tree.add({"config.yaml", config}, SettingsTree::Layer::File);
  Engine engine(tree.root(), policies);
  tree.reject_unknown_keys();
  return engine;
}

StoredObject stored(const std::string& object) {
  const JsonDocument document(to_json(object));
  return decode_stored(document.root(), {.kind = kind_of(document.root())});
}

}  // namespace portcullis::test
