// Some HostedCluster fields are accepted by the API, but work only if the control plane operator
// (CPO) image declares support in a label. This finds the image and its labels as HyperShift does.
#include "embedded/cpo_capabilities.hpp"

#include <fmt/format.h>

#include "built_in.hpp"

namespace portcullis::policies {
namespace {

constexpr std::string_view image_annotation =
    "hypershift.openshift.io/control-plane-operator-image";
constexpr std::string_view labels_annotation =
    "hypershift.openshift.io/control-plane-operator-image-labels";

Json annotation(Json cluster, std::string_view key) {
  return cluster.at("metadata.annotations")[key];
}

struct Capability {
  explicit Capability(const Settings& settings)
      : field(settings.require("field").text()),
        label(settings.require("label").text()),
        severity(settings["severity"].severity(Severity::Deny)),
        since(settings["since"].text()),
        message(settings["message"].text(
            field + " requires a control plane operator image that supports it")) {
    for (const auto& [path, value] : settings["when"].entries()) {
      conditions.emplace_back(path, value.text());
    }
  }

  [[nodiscard]] bool is_used_by(Json cluster) const {
    const Json value = cluster.at(field);
    const bool is_empty = !value || (value.type() == Json::Type::String && value.text().empty()) ||
                          (value.type() == Json::Type::Array && value.items().empty()) ||
                          (value.type() == Json::Type::Boolean && !value.is_true());
    return !is_empty && std::ranges::all_of(conditions, [&](const auto& condition) {
      return cluster.at(condition.first).text() == condition.second;
    });
  }

  std::string field;
  std::string label;
  Severity severity;
  std::string since;
  std::string message;
  std::vector<std::pair<std::string, std::string>> conditions;
};

/// What the HostedCluster says about its CPO image, and where it says it.
struct ImageChoice {
  explicit ImageChoice(Json cluster) {
    const Json pinned = annotation(cluster, image_annotation);
    if (pinned) {
      source = fmt::format("the annotation {}", image_annotation);
    } else {
      source = cluster.at("spec.controlPlaneRelease") ? "spec.controlPlaneRelease.image"
                                                      : "spec.release.image";
    }
    is_release = !pinned;
    image = (pinned ? pinned : cluster.at(source)).text();
  }

  [[nodiscard]] std::string describe(const ImageFacts& facts) const {
    if (!is_release) {
      return fmt::format("the image \"{}\", named by {},", printable(image), source);
    }
    return fmt::format("the image {}of release \"{}\" in {}",
                       facts.image.empty() ? "" : printable(facts.image) + " ", printable(image),
                       source);
  }

  std::string source;
  std::string_view image;
  bool is_release;
};

/// HyperShift trims nothing, and wants exactly one "=" in each item.
ImageFacts parse_claim(const ObjectRef& cluster, std::string_view text) {
  ImageFacts claim;
  const auto count = static_cast<std::size_t>(std::ranges::count(text, ',')) + 1;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view item = take_until(text, ',');
    if (std::ranges::count(item, '=') != 1) {
      claim.failure = fmt::format(
          "hosted cluster {}/{} annotation {} malformed: label {} not in key=value form",
          printable(cluster.ns), printable(cluster.name), i, printable(item));
      break;
    }
    claim.labels.emplace(item.substr(0, item.find('=')));
  }
  return claim;
}

class CpoCapabilities final : public Policy {
 public:
  explicit CpoCapabilities(const Settings& settings)
      : on_unresolved_(settings["onUnresolved"].severity(Severity::Deny)),
        trust_annotation_(!settings["ignoreLabelsAnnotation"].boolean(false)) {
    for (const Settings& capability : settings["capabilities"].items()) {
      capabilities_.emplace_back(capability);
    }
  }

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const Json cluster = review.object.json;
    for (const Capability& capability : capabilities_) {
      if (!capability.is_used_by(cluster) || !needs_check(capability, review)) {
        continue;
      }
      if (const Json claim = annotation(cluster, labels_annotation); claim && trust_annotation_) {
        findings.push_back(
            judge_claim(capability, review, parse_claim(review.target, claim.text())));
        continue;
      }
      const ImageChoice choice(cluster);
      const auto image = facts.images.find(
          {.image = std::string(choice.image),
           .is_release = choice.is_release,
           .ns = std::string(review.target.ns),
           .pull_secret = std::string(cluster.at("spec.pullSecret.name").text())});
      if (!image->failure.empty()) {
        findings.push_back(unresolved(capability, choice, *image));
      } else if (!image->labels.contains(capability.label)) {
        findings.push_back(unsupported(capability, review, choice, *image));
      }
    }
  }

 private:
  /// HyperShift's own controllers update finalizers, annotations and the spec all the time.
  static bool needs_check(const Capability& capability, const Review& review) {
    const Json now = review.object.json;
    const Json old = review.old.json;
    const auto changed = [&](std::string_view path) { return now.at(path) != old.at(path); };
    const auto reannotated = [&](auto key) { return annotation(now, key) != annotation(old, key); };
    return !capability.is_used_by(old) || changed(capability.field) ||
           changed("spec.release.image") || changed("spec.controlPlaneRelease.image") ||
           reannotated(image_annotation) || reannotated(labels_annotation);
  }

  static Finding judge_claim(const Capability& capability, const Review& review,
                             const ImageFacts& claim) {
    Finding finding{
        .severity = capability.severity,
        .field = capability.field,
        .fixes = {{fmt::format("Remove the annotation {}, so that the image's own labels "
                               "count",
                               labels_annotation)}}};
    if (!claim.failure.empty()) {
      finding.field = "metadata.annotations";
      finding.message = claim.failure;
      finding.violation.keys = {claim.failure};
    } else if (claim.labels.contains(capability.label)) {
      finding.severity = Severity::Warn;
      finding.message = fmt::format(
          "support is claimed by the annotation {}, and was not verified against the image",
          labels_annotation);
    } else {
      finding.message =
          fmt::format("{}: the annotation {} replaces the image's labels, and lacks the label {}",
                      capability.message, labels_annotation, capability.label);
      finding.violation.keys = {capability.label};
      finding.fixes.push_back(choices("Or use", capability, review));
    }
    return finding;
  }

  /// Once set, a field may be immutable.
  static Fix choices(std::string_view lead, const Capability& capability, const Review& review) {
    return {fmt::format("{} {}a control plane operator image that supports it, or {}", lead,
                        capability.since.empty() ? "" : capability.since + " or later, or ",
                        capability.is_used_by(review.old.json)
                            ? "keep the present one"
                            : fmt::format("leave {} out", capability.field))};
  }

  static Finding unsupported(const Capability& capability, const Review& review,
                             const ImageChoice& choice, const ImageFacts& image) {
    return {.severity = capability.severity,
            .field = capability.field,
            .message = fmt::format("{}: {} lacks the label {}", capability.message,
                                   choice.describe(image), capability.label),
            .fixes = {choices("Use", capability, review)},
            .violation = Violation{{capability.label}}};
  }

  /// Unknown is not absent, but neither is it support. An update counts too, because the field may
  /// be immutable while the image is not.
  [[nodiscard]] Finding unresolved(const Capability& capability, const ImageChoice& choice,
                                   const ImageFacts& image) const {
    return {.severity = std::min(on_unresolved_, capability.severity),
            .field = capability.field,
            .message = fmt::format("{} is unresolved, so support for this field is unknown: {}",
                                   choice.describe(image), image.failure),
            .fixes = ways_to_resolve(image),
            .transient = image.transient};
  }

  static std::vector<Fix> ways_to_resolve(const ImageFacts& image) {
    std::vector<Fix> fixes;
    if (image.transient) {
      fixes.push_back({"A retry may work"});
    }
    if (image.awaits_pull_secret) {
      fixes.push_back({"Create the pull secret before the HostedCluster"});
    }
    for (const std::string& remedy : image.remedies) {
      fixes.push_back({remedy});
    }
    fixes.push_back({"Run `portcullis image` to see each step of the look-up"});
    return fixes;
  }

  Severity on_unresolved_;
  bool trust_annotation_;
  std::vector<Capability> capabilities_;
};

}  // namespace

PolicyDefinition cpo_capabilities() {
  return {.name = "cpo-capabilities",
          .summary =
              "Denies resourceTags that the control plane operator's image cannot propagate, "
              "or whose image cannot be resolved. Warns about other fields that "
              "the image ignores.",
          .kinds = {Kind::HostedCluster},
          .defaults = embedded::cpo_capabilities,
          .make = make_policy<CpoCapabilities>};
}

}  // namespace portcullis::policies
