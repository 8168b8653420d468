#include "report/bundle.hpp"

#include <tuple>

#include "admission/decode.hpp"

namespace portcullis {
namespace {

/// Long enough for a registry; there is no API server waiting.
constexpr std::chrono::seconds time_for_each{70};

/// Overlays that share a base would each report what is wrong in it.
void drop_repeats_of_one_source(std::vector<ReportEntry>& entries) {
  std::set<std::tuple<std::string, yaml::Span, std::string, Action>> seen;
  std::erase_if(entries, [&](const ReportEntry& entry) {
    return entry.origin.rendered && !entry.origin.template_file &&
           !seen.emplace(entry.location.file->name(), entry.location.span, headline(entry.decision),
                         entry.decision.action)
                .second;
  });
}

bool is_wanted(Kind kind, const Engine& engine, const Selection& selection) {
  return std::ranges::any_of(engine.policies(), [&](const ActivePolicy& policy) {
    return selection.has(policy) && policy.definition.kinds.has(kind);
  });
}

}  // namespace

void Bundle::add(const Manifest& manifest) {
  // A review that is passed over has a slip in its kind, more likely than it is meant to pass.
  const bool is_review = manifest.json["apiVersion"].text().starts_with("admission.k8s.io/");
  has_objects_ =
      has_objects_ || manifest.kind != Kind::Other || (manifest.is_object() && !is_review);
  if (manifest.type == "AdmissionReview" && manifest.json["request"]) {
    const DecodedReview saved(manifest.json);
    if (const Review& review = saved.review(); review.target.kind != Kind::Other) {
      Origin origin =
          manifest.origin.within(review.object ? "request.object" : "request.oldObject");
      origin.rendered = true;
      items_.push_back(
          {.origin = std::move(origin), .json = manifest.compact_text(), .is_saved_review = true});
      has_objects_ = true;
      return;
    }
  }
  StoredObject stored = cluster_.add(manifest);
  if (manifest.kind == Kind::Other) {
    ++passed_over_;
    return;
  }
  auto name =
      stored ? nullptr
             : std::make_unique<const ObjectName>(identify(manifest.json, manifest.fallback()));
  items_.push_back({manifest.origin, manifest.compact_text(), std::move(stored), std::move(name)});
}

Cluster& Bundle::settle() {
  cluster_.settle();
  return cluster_;
}

void Bundle::judge(const Evaluator& evaluator, const User* user, Report& report) {
  EnumSet<Kind> kinds;
  bool has_requester = true;
  JsonDocument document;
  for (const Item& item : items_) {
    const Json json = document.parse(item.json);
    std::optional<DecodedReview> saved;
    const Review review =
        item.is_saved_review ? saved.emplace(json).review() : as_write(item, json, user);
    const bool wanted = is_wanted(review.target.kind, evaluator.engine, report.selection);
    report.add(review, wanted ? evaluator.by(Clock::now() + time_for_each, review) : Verdict(),
               &item.origin);
    kinds.add(review.target.kind);
    has_requester = has_requester && review.user != nullptr;
  }
  drop_repeats_of_one_source(report.entries);
  report.passed_over = passed_over_;
  report.note_unmet(evaluator.engine, kinds, evaluator.met_needs(has_requester));
}

/// An object that is in the cluster already is judged as an update.
Review Bundle::as_write(const Item& item, Json json, const User* user) {
  Review review{.target = item.stored ? item.stored.ref() : item.name->ref(), .user = user};
  if (item.stored) {
    review.object = item.stored.view();
    review.old = before_->rbac.find(review.target).view();
  } else if (review.target.kind == Kind::HostedCluster) {
    review.old.json = installed_hosted_cluster(review.target);
  }
  review.object.json = json;
  review.operation = review.old ? Operation::Update : Operation::Create;
  return review;
}

Json Bundle::installed_hosted_cluster(const ObjectRef& ref) {
  if (!hosted_clusters_) {
    auto& known = hosted_clusters_.emplace();
    installed_->each_hosted_cluster([&](Json object) {
      known.insert_or_assign(ObjectName(identify(object, {.kind = ref.kind})),
                             JsonDocument(object.serialize()));
    });
  }
  const auto found = hosted_clusters_->find(ObjectName(ref));
  return found == hosted_clusters_->end() ? Json() : found->second.root();
}

}  // namespace portcullis
