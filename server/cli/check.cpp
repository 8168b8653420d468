#include <fmt/format.h>

#include <map>

#include "admission/decode.hpp"
#include "command_line/output.hpp"
#include "commands.hpp"
#include "sources/files/file_cluster.hpp"

namespace portcullis::cli {
namespace {

/// Long enough for a registry; there is no API server waiting.
constexpr std::chrono::seconds time_for_each{70};

struct Item {
  Manifest manifest;
  StoredObject stored{};
  std::unique_ptr<const DecodedReview> saved_review{};
};

class Check {
 public:
  Check(const CommonOptions& common, const Requester& requester)
      : setup_(common, Setup::Reach::OnlyIfAsked), bundle_(setup_.cluster.get()) {
    if (!requester.user.empty()) {
      user_ = named_user_.emplace(requester.user, requester.groups).user();
    }
  }

  void add(const Manifest& manifest) {
    if (manifest.type == "AdmissionReview" && manifest.json["request"]) {
      auto saved = std::make_unique<const DecodedReview>(manifest.json);
      if (saved->review().target.kind != Kind::Other) {
        items_.push_back({.manifest = manifest, .saved_review = std::move(saved)});
        return;
      }
    }
    StoredObject stored = bundle_.add(manifest);
    if (manifest.kind == Kind::Other) {
      ++report_.passed_over;
      return;
    }
    identify(manifest.json, manifest.fallback());  // Throws here, where the line is known.
    items_.push_back({manifest, std::move(stored)});
  }

  int run(const std::vector<std::string>& paths, const std::string& format) {
    if (items_.empty()) {
      throw InputError(fmt::format(
          "{}: nothing to check: no role, binding, HostedCluster or AdmissionReview among {}",
          printable(paths.front() == "-" ? "<stdin>" : fmt::to_string(fmt::join(paths, ", "))),
          count_of(report_.passed_over, "document")));
    }
    bundle_.settle();
    const Engine& engine = setup_.configuration->engine;
    const auto snapshot = bundle_.snapshot();
    ImageResolver images(bundle_, setup_.configuration->registries, {});
    const Evaluator evaluator{engine, *snapshot, images,
                              user_ ? setup_.cluster->confirmer() : nullptr,
                              &setup_.snapshot->rbac};
    EnumSet<Kind> kinds;
    bool has_requester = true;
    for (const Item& item : items_) {
      const Review review = item.saved_review ? item.saved_review->review() : to_review(item);
      const std::string_view saved_at = review.object ? "request.object" : "request.oldObject";
      report_.add(review, evaluator.by(Clock::now() + time_for_each, review), &item.manifest,
                  item.saved_review ? saved_at : "");
      kinds.add(review.target.kind);
      has_requester = has_requester && review.user != nullptr;
    }
    report_.note_unmet(engine, kinds, evaluator.met_needs(has_requester));
    return finish(report_, engine, format);
  }

 private:
  /// An object that is in the cluster already is judged as an update.
  Review to_review(const Item& item) {
    Review review{.target = identify(item.manifest.json, item.manifest.fallback()),
                  .user = user_ ? &*user_ : nullptr};
    if (item.stored) {
      review.object = item.stored.view();
      review.old = setup_.snapshot->rbac.find(review.target).view();
    } else if (review.target.kind == Kind::HostedCluster) {
      review.old.json = installed_hosted_cluster(review.target);
    }
    review.object.json = item.manifest.json;
    review.operation = review.old ? Operation::Update : Operation::Create;
    return review;
  }

  Json installed_hosted_cluster(const ObjectRef& ref) {
    if (!hosted_clusters_) {
      auto& known = hosted_clusters_.emplace();
      setup_.cluster->each_hosted_cluster([&](Json object) {
        known.insert_or_assign(describe(identify(object, {.kind = ref.kind})),
                               JsonDocument(object.serialize()));
      });
    }
    const auto found = hosted_clusters_->find(describe(ref));
    return found == hosted_clusters_->end() ? Json() : found->second.root();
  }

  Setup setup_;
  FileCluster bundle_;
  std::optional<NamedUser> named_user_;
  std::optional<User> user_;
  std::optional<std::map<std::string, JsonDocument>> hosted_clusters_;
  std::vector<Item> items_;
  Report report_;
};

int check(const CommonOptions& common, const std::vector<std::string>& paths,
          const Requester& requester, const std::string& format) {
  Check run(common, requester);
  read_manifests(paths, common.default_ns(), [&](const Manifest& manifest) { run.add(manifest); });
  return run.run(paths, format);
}

class CheckCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("PATH", paths_, "Files, folders, or - for standard input").required();
    flags.add_requester(requester_, "Ask whether this user could install them");
    flags.add_format(format_, {"text", "json", "sarif"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    return check(common, paths_, requester_, format_);
  }

 private:
  std::vector<std::string> paths_;
  Requester requester_;
  std::string format_;
};

}  // namespace

CommandDefinition check_command() {
  return {.name = "check",
          .summary = "Judge manifests before they reach a cluster",
          .example = "helm template ./chart | portcullis check --platform kubernetes -",
          .command = std::make_unique<CheckCommand>()};
}

}  // namespace portcullis::cli
