#include <fmt/format.h>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "admission/decode.hpp"
#include "base/json_writer.hpp"
#include "commands.hpp"
#include "sources/files/manifests.hpp"

namespace portcullis::cli {
namespace {

/// The file's one object, or its one object of a kind that Portcullis judges.
Manifest read_one(const std::string& path, const CommonOptions& common) {
  std::vector<Manifest> found;
  read_manifests({&path, 1}, common.default_ns(), [&](const Manifest& manifest) {
    if (manifest.type == "AdmissionReview") {
      throw InputError("this is an AdmissionReview already; send it as it is");
    }
    if (manifest.json["kind"] || manifest.kind != Kind::Other) {
      identify(manifest.json, manifest.fallback());
      found.push_back(manifest);
    }
  });
  const std::size_t total = found.size();
  if (total > 1) {
    std::erase_if(found, [](const Manifest& manifest) { return manifest.kind == Kind::Other; });
  }
  if (found.size() != 1) {
    throw InputError(fmt::format(
        "{}: a review holds one object, and this has {}; `portcullis check` takes any number",
        printable(path), total));
  }
  return found.front();
}

JsonValue as_sent(const Manifest& manifest, std::string_view ns) {
  JsonValue object = editable(manifest.json);
  if (manifest.json["metadata"].type() == Json::Type::Object && !ns.empty()) {
    object["metadata"]["namespace"] = ns;
  }
  return object;
}

JsonValue old_version(const std::string& path, const CommonOptions& common, ObjectRef target) {
  if (path.empty()) {
    return nullptr;
  }
  const Manifest old = read_one(path, common);
  if (const ObjectRef ref = identify(old.json, old.fallback()); ref != target) {
    throw InputError(fmt::format("{}: --old must be an earlier version of {}, and this is {}",
                                 printable(path), describe(target), describe(ref)));
  }
  return as_sent(old, target.ns);
}

int review(const CommonOptions& common, const std::string& file, const std::string& old_file,
           const Requester& requester) {
  const Manifest manifest = read_one(file, common);
  const ObjectRef target = identify(manifest.json, manifest.fallback());
  const KindInfo& known = info(manifest.kind);
  const std::string_view api_version = manifest.json["apiVersion"].text();
  const std::size_t slash = api_version.find('/');
  const std::string_view other_group =
      slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  const bool is_other = manifest.kind == Kind::Other;
  const std::string_view group = is_other ? other_group : known.group;
  const std::string_view version =
      api_version.empty() ? known.version : api_version.substr(slash + 1);

  const bool as_administrator = requester.user.empty();
  const NamedUser named(
      as_administrator ? "kubernetes-admin" : requester.user,
      as_administrator ? std::vector<std::string>{"system:masters"} : requester.groups);
  const JsonValue request{
      {"uid", to_string(boost::uuids::random_generator()())},
      {"kind", JsonValue{{"group", group},
                         {"version", version},
                         {"kind", is_other ? std::string_view(manifest.type) : known.name}}},
      {"resource", JsonValue{{"group", group}, {"version", version}, {"resource", known.resource}}},
      {"namespace", target.ns},
      {"name", target.name},
      {"operation", to_string(old_file.empty() ? Operation::Create : Operation::Update)},
      {"userInfo", JsonValue{{"username", named.user().name}, {"groups", named.user().groups}}},
      {"object", as_sent(manifest, target.ns)},
      {"oldObject", old_version(old_file, common, target)},
      {"dryRun", false}};
  print(serialize(JsonValue{{"apiVersion", "admission.k8s.io/v1"},
                            {"kind", "AdmissionReview"},
                            {"request", request}}) +
        "\n");
  return nothing_denied;
}

class ReviewCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("FILE", file_, "The manifest, or - for standard input").required();
    flags.add("--old", old_file_, "The object as it was, which makes this an UPDATE").takes("FILE");
    flags.add_requester(requester_, "The requester (default: an administrator)");
    flags.add_namespace();
  }

  int run(const CommonOptions& common) override {
    return review(common, file_, old_file_, requester_);
  }

 private:
  std::string file_;
  std::string old_file_;
  Requester requester_;
};

}  // namespace

CommandDefinition review_command() {
  return {.name = "review",
          .summary = "Wrap a manifest in an AdmissionReview, for curl",
          .example = "portcullis review role.yaml --as alice > review.json",
          .command = std::make_unique<ReviewCommand>()};
}

}  // namespace portcullis::cli
