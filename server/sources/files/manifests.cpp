#include "sources/files/manifests.hpp"

#include <fmt/format.h>

#include <utility>

#include "admission/decode.hpp"
#include "base/json_writer.hpp"
#include "portcullis/finding.hpp"
#include "portcullis/text.hpp"
#include "sources/files/openshift_template.hpp"

namespace portcullis {
namespace {

Manifest part_of(const Manifest& whole, Json json, std::string_view path) {
  Manifest part = whole;
  part.json = json;
  part.converted = {};
  part.origin = whole.origin.within(path);
  return part;
}

void own(Manifest& manifest, ManifestFile::Document document) {
  manifest.owner = std::make_shared<const ManifestFile::Document>(std::move(document));
  manifest.json = manifest.owner->parsed.root();
  manifest.converted = manifest.owner->text;
}

/// Takes a document apart into the objects that it stands for.
class Unpacker {
 public:
  Unpacker(const ManifestVisitor& visit, const RejectionVisitor& reject)
      : visit_(&visit), reject_(&reject) {}

  /// `implied_version` and the manifest's `type` stand in for what a typed list's items leave out.
  void unpack(Manifest manifest, std::string_view implied_version,
              ManifestFile::Items split_items = {}) const {
    const Json json = manifest.json;
    const Json own_version = json["apiVersion"];
    const std::string_view version = own_version ? own_version.text() : implied_version;
    if (const Json kind = json["kind"]) {
      manifest.type = kind.text();
    }
    const std::string_view group = version.substr(0, version.find('/'));
    manifest.kind = kind_of(group, manifest.type);

    if (json.type() == Json::Type::Array) {
      manifest.type.clear();
      unpack_list(manifest, "", version, {});
      return;
    }
    // kubectl applies the `items` of any kind, even of a ConfigMap.
    const bool has_items = !manifest.type.empty() && json["items"].type() == Json::Type::Array;
    if (has_items && manifest.type.ends_with("List")) {
      manifest.type.resize(manifest.type.size() - std::string_view("List").size());
    } else if (manifest.type == "ClusterServiceVersion") {
      unpack_permissions(manifest, Kind::ClusterRole);
      unpack_permissions(manifest, Kind::Role);
    } else if (manifest.type == "Template" && (group == "template.openshift.io" || group == "v1")) {
      unpack_template(manifest);
    } else if (is_spelt_right(manifest, group)) {
      deliver(manifest);
    }
    if (has_items) {
      unpack_list(manifest, "items", version, std::move(split_items));
    }
  }

 private:
  void reject(const Manifest& manifest, std::string_view field, std::string problem,
              bool unrendered = false) const {
    (*reject_)({manifest, std::string(field), std::move(problem), unrendered});
  }

  void deliver(const Manifest& manifest) const {
    try {
      (*visit_)(manifest);
    } catch (const FieldError& error) {
      reject(manifest, error.field(), error.what());
    } catch (const InputError& error) {
      reject(manifest, "", error.what());
    }
  }

  /// Passing over a misspelt kind or group would look like a pass.
  [[nodiscard]] bool is_spelt_right(const Manifest& manifest, std::string_view group) const {
    if (manifest.kind != Kind::Other) {
      return true;
    }
    if (group == rbac_group && !manifest.type.ends_with("List")) {
      reject(manifest, "kind", "kind must be Role, ClusterRole, RoleBinding or ClusterRoleBinding");
      return false;
    }
    if (kind_of(rbac_group, manifest.type) != Kind::Other &&
        (group.find('.') == std::string_view::npos || nearest(group, {&rbac_group, 1}, 4))) {
      reject(manifest, "apiVersion",
             fmt::format("a {}'s apiVersion must be {}/v1", manifest.type, rbac_group));
      return false;
    }
    return true;
  }

  void unpack_list(const Manifest& list, std::string_view field, std::string_view version,
                   ManifestFile::Items split_items) const {
    const auto items = list.json.at(field).items();
    for (std::size_t i = 0; i < items.size(); ++i) {
      unpack(part_of(list, items[i], indexed(field, i)), version);
    }
    for (std::size_t i = 0; items.empty() && i < split_items.size(); ++i) {
      Manifest item = part_of(list, {}, indexed(field, i));
      own(item, ManifestFile::Document(std::move(split_items[i])));
      unpack(std::move(item), version);
    }
  }

  void unpack_template(const Manifest& whole) const {
    const TemplateParameters parameters(whole.json);
    const auto objects = whole.json["objects"].items();
    for (std::size_t i = 0; i < objects.size(); ++i) {
      Manifest object = part_of(whole, objects[i], indexed("objects", i));
      object.type = object.json["kind"].text();
      if (kind_of(rbac_group, object.type) != Kind::Other && kind_of(object.json) == Kind::Other) {
        reject(object, "apiVersion",
               fmt::format("this {} is in OpenShift's own format, not that of {}/v1", object.type,
                           rbac_group),
               true);
      } else if (parameters.leaves_open(object.json["rules"])) {
        reject(object, "rules",
               "these rules use a parameter that has no default; pipe the output of `oc process`",
               true);
      } else {
        if (const auto filled = parameters.fill(object.json)) {
          own(object, ManifestFile::Document(*filled));
          object.origin.rendered = true;
        }
        unpack(std::move(object), "");
      }
    }
  }

  void unpack_permissions(const Manifest& csv, Kind role_kind) const {
    const bool namespaced = role_kind == Kind::Role;
    const std::string list =
        namespaced ? "spec.install.spec.permissions" : "spec.install.spec.clusterPermissions";
    const std::string_view own_ns = csv.json.at("metadata.namespace").text();
    const auto entries = csv.json.at(list).items();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const std::string_view account = entries[i]["serviceAccountName"].text();
      Manifest role = part_of(csv, entries[i], indexed(list, i));
      role.kind = role_kind;
      role.fallback_ns = own_ns.empty() || own_ns == "placeholder" ? csv.fallback_ns : own_ns;
      role.fallback_name = fmt::format("{}-{}{}", csv.json.at("metadata.name").text(), account,
                                       i == 0 ? "" : fmt::format("-{}", i));
      deliver(role);

      Manifest binding = role;
      binding.kind = namespaced ? Kind::RoleBinding : Kind::ClusterRoleBinding;
      binding.origin.rendered = true;
      const JsonValue subject{
          {"kind", "ServiceAccount"}, {"name", account}, {"namespace", role.fallback_ns}};
      own(binding,
          ManifestFile::Document(serialize(JsonValue{
              {"roleRef", JsonValue{{"kind", info(role_kind).name}, {"name", role.fallback_name}}},
              {"subjects", JsonValue::array({subject})}})));
      deliver(binding);
    }
  }

  const ManifestVisitor* visit_;
  const RejectionVisitor* reject_;
};

}  // namespace

std::size_t read_manifests(std::shared_ptr<ManifestFile> file, const std::string& default_ns,
                           const ManifestVisitor& visit, const RejectionVisitor& reject) {
  const Unpacker unpacker(visit, reject);
  Manifest manifest;
  manifest.fallback_ns = default_ns;
  manifest.origin.file = std::move(file);
  manifest.origin.file->each_split_document(
      [&](ManifestFile::Document document, ManifestFile::Items items) {
        own(manifest, std::move(document));
        unpacker.unpack(manifest, "", std::move(items));
        ++manifest.origin.document;
      });
  return manifest.origin.document;
}

std::string Manifest::compact_text() const {
  std::string text = converted.empty() ? json.serialize() : std::string(converted);
  text.shrink_to_fit();
  return text;
}

std::string Rejection::message() const {
  return fmt::format("{}: {}", describe(manifest.origin.locate(field)), problem);
}

void throw_rejection(const Rejection& rejection) { throw InputError(rejection.message()); }

std::size_t read_manifests(std::span<const std::string> paths, const std::string& default_ns,
                           const ManifestVisitor& visit) {
  std::size_t documents = 0;
  for (const std::string& path : paths) {
    for (const std::string& name : list_documents(path)) {
      documents += read_manifests(std::make_shared<ManifestFile>(read_text(name)), default_ns,
                                  visit, throw_rejection);
    }
  }
  return documents;
}

}  // namespace portcullis
