#include "sources/files/manifests.hpp"

#include <fmt/format.h>

#include "admission/decode.hpp"
#include "base/json_writer.hpp"
#include "portcullis/finding.hpp"

namespace portcullis {
namespace {

using Visit = std::function<void(const Manifest&)>;

[[noreturn]] void fail(const Manifest& manifest, std::string_view field, std::string_view problem) {
  throw InputError(fmt::format("{}:{}: {}", printable(manifest.file->name()),
                               manifest.locate(field).first, problem));
}

void deliver(const Manifest& manifest, const Visit& visit) {
  try {
    visit(manifest);
  } catch (const FieldError& error) {
    fail(manifest, error.field(), error.what());
  } catch (const InputError& error) {
    fail(manifest, "", error.what());
  }
}

Manifest part_of(const Manifest& whole, Json json, std::string_view path) {
  Manifest part = whole;
  part.json = json;
  part.path = fmt::format("{}.{}", whole.path, path);
  return part;
}

void unpack_permissions(const Manifest& csv, Kind role_kind, const Visit& visit) {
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
    deliver(role, visit);

    Manifest binding = role;
    binding.kind = namespaced ? Kind::RoleBinding : Kind::ClusterRoleBinding;
    binding.owner = std::make_shared<const JsonDocument>(serialize(JsonValue{
        {"roleRef", JsonValue{{"kind", info(role_kind).name}, {"name", role.fallback_name}}},
        {"subjects",
         JsonValue::array({JsonValue{
             {"kind", "ServiceAccount"}, {"name", account}, {"namespace", role.fallback_ns}}})}}));
    binding.json = binding.owner->root();
    deliver(binding, visit);
  }
}

/// The second would silently replace the first, here and in kubectl.
void reject_joined_objects(const yaml::Node& document) {
  const yaml::Node* const kind = document.find("kind");
  const yaml::Node* const metadata = document.find("metadata");
  if (kind != nullptr && metadata != nullptr && kind->repeats_key && metadata->repeats_key) {
    throw InputError(fmt::format("{}:{}: a second object starts here, with no --- before it",
                                 printable(kind->file), kind->line));
  }
}

/// `implied_version` and the manifest's `type` stand in for what a typed list's items leave out.
void unpack(Manifest manifest, std::string_view implied_version, const Visit& visit) {
  const Json json = manifest.json;
  const std::string_view version = json["apiVersion"] ? json["apiVersion"].text() : implied_version;
  if (json["kind"]) {
    manifest.type = json["kind"].text();
  }
  const std::string_view group = version.substr(0, version.find('/'));
  manifest.kind = kind_of(group, manifest.type);

  const bool is_array = json.type() == Json::Type::Array;
  if (is_array || (manifest.type.ends_with("List") && json["items"].type() == Json::Type::Array)) {
    const auto items = (is_array ? json : json["items"]).items();
    for (std::size_t i = 0; i < items.size(); ++i) {
      Manifest item = part_of(manifest, items[i], indexed(is_array ? "" : "items", i));
      item.type.resize(is_array ? 0 : item.type.size() - std::string_view("List").size());
      unpack(std::move(item), version, visit);
    }
  } else if (manifest.type == "ClusterServiceVersion") {
    unpack_permissions(manifest, Kind::ClusterRole, visit);
    unpack_permissions(manifest, Kind::Role, visit);
  } else {
    // Passing over either of these would look like a pass.
    if (group == rbac_group && manifest.kind == Kind::Other && !manifest.type.ends_with("List")) {
      fail(manifest, "kind", "kind must be Role, ClusterRole, RoleBinding or ClusterRoleBinding");
    }
    if (manifest.kind == Kind::Other && kind_of(rbac_group, manifest.type) != Kind::Other &&
        (group.find('.') == std::string_view::npos || nearest(group, {&rbac_group, 1}, 4))) {
      fail(manifest, "apiVersion",
           fmt::format("a {}'s apiVersion must be {}/v1", manifest.type, rbac_group));
    }
    deliver(manifest, visit);
  }
}

}  // namespace

bool ManifestFile::each_json_document(const std::function<void(JsonDocument)>& visit) {
  if (!trim(file_.text).starts_with('{')) {
    return false;
  }
  JsonDocument whole;
  try {
    whole.parse(file_.text, max_nesting);
  } catch (const InputError&) {
    // It may be several documents, or else YAML in flow style, as kubectl too would find.
    json_documents_ = split_json_stream(file_.text);
    for (const std::string_view document : json_documents_) {
      visit(JsonDocument(std::string(document), max_nesting));
    }
    return !json_documents_.empty();
  }
  json_documents_ = {file_.text};
  visit(std::move(whole));
  return true;
}

void ManifestFile::each_document(const std::function<void(JsonDocument)>& visit) {
  constexpr std::size_t small_file_bytes = std::size_t{256} * 1024;
  if (each_json_document(visit)) {
    return;
  }
  yaml::parse(file_.text, file_.name, [&](yaml::Node tree) {
    reject_joined_objects(tree);
    const std::string text = yaml::to_json(tree);
    if (file_.text.size() <= small_file_bytes) {
      trees_.push_back(std::move(tree));
    }
    tree = {};
    visit(JsonDocument(text, max_nesting));
  });
}

void ManifestFile::index_lines() {
  if (!lines_.empty()) {
    return;
  }
  for (std::string_view text = file_.text; !text.empty();) {
    lines_.push_back(take_until(text, '\n'));
  }
}

const yaml::Node& ManifestFile::tree(std::size_t document) {
  // JSON is near enough to YAML for this. Where it is not, or a later document is broken, the
  // trees so far still serve.
  const auto read_trees = [this](std::string_view text) {
    try {
      yaml::parse(text, file_.name, [this](yaml::Node read) { trees_.push_back(std::move(read)); });
    } catch (const InputError&) {
      trees_.push_back({.line = 1, .last_line = 1});
    }
  };
  if (trees_.empty() && json_documents_.empty()) {
    read_trees(file_.text);
  } else if (trees_.empty()) {
    std::ranges::for_each(json_documents_, read_trees);
  }
  return trees_.at(std::min(document, trees_.size() - 1));
}

Lines ManifestFile::locate(std::size_t document, std::string_view path) {
  const yaml::Node& node = tree(document).nearest_to(path);
  int lines_before = 0;
  if (!json_documents_.empty()) {
    index_lines();
    const auto after = std::ranges::upper_bound(lines_, json_documents_.at(document).data(), {},
                                                [](std::string_view line) { return line.data(); });
    lines_before = static_cast<int>(after - lines_.begin()) - 1;
  }
  return {lines_before + node.line, lines_before + node.last_line};
}

std::string_view ManifestFile::line(int number) {
  index_lines();
  const auto index = static_cast<std::size_t>(number) - 1;
  const std::string_view text = index < lines_.size() ? lines_[index] : "";
  return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

Lines Manifest::locate(std::string_view field) const {
  return file->locate(document, fmt::format("{}.{}", path, field));
}

std::size_t read_manifests(std::span<const std::string> paths, const std::string& default_ns,
                           const Visit& visit) {
  std::size_t documents = 0;
  for (const std::string& path : paths) {
    for (const std::string& name : list_documents(path)) {
      Manifest manifest;
      manifest.fallback_ns = default_ns;
      manifest.file = std::make_shared<ManifestFile>(read_text(name));
      manifest.file->each_document([&](JsonDocument document) {
        manifest.owner = std::make_shared<const JsonDocument>(std::move(document));
        manifest.json = manifest.owner->root();
        unpack(manifest, "", visit);
        ++manifest.document;
        ++documents;
      });
    }
  }
  return documents;
}

}  // namespace portcullis
