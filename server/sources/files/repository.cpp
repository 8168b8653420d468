#include "sources/files/repository.hpp"

#include <fmt/format.h>

#include <array>

#include "portcullis/text.hpp"
#include "sources/files/layout.hpp"
#include "sources/files/renderer.hpp"

namespace portcullis {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view use_render = "--render judges the result";

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return text.find(word) != std::string_view::npos; });
}

/// A guess from text that cannot be parsed.
bool seems_to_hold_rbac(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    if (!line.starts_with('#') &&
        ((mentions(line, {"kind"}) && mentions(line, {"Role", "HostedCluster"})) ||
         (mentions(line, {"apiVersion"}) && mentions(line, {rbac_group})) ||
         (mentions(line, {"path"}) && mentions(line, {" /rules", " /subjects", " /roleRef"})))) {
      return true;
    }
  }
  return false;
}

/// A template whose actions are all in quotes does parse, but not into the object that it means.
bool has_quoted_actions(const Manifest& manifest) {
  static constexpr auto fields = std::to_array<std::string_view>(
      {"metadata.name", "metadata.namespace", "rules", "roleRef", "subjects"});
  return std::ranges::any_of(fields, [&](std::string_view field) {
    return mentions(manifest.json.at(field).serialize(), {"{{"});
  });
}

/// Whether or not a kustomization names it, this is too little to be a whole object.
bool looks_like_patch(const Manifest& manifest) {
  const auto misspells_role_ref = [](const auto& member) {
    static constexpr std::string_view key = "roleRef";
    return nearest(member.first, {&key, 1}).has_value();
  };
  return manifest.json["$patch"] ||
         (is_binding(manifest.kind) &&
          std::ranges::none_of(manifest.json.members(), misspells_role_ref));
}

bool leaves_namespace_open(const Manifest& manifest) {
  return manifest.kind == Kind::ClusterRoleBinding &&
         std::ranges::any_of(manifest.json["subjects"].items(), [](Json subject) {
           return subject["kind"].text() == "ServiceAccount" && subject["namespace"].text().empty();
         });
}

class FolderReader {
 public:
  FolderReader(std::span<const std::string> files, const RepositoryOptions& options,
               const ManifestVisitor& visit, Unread& unread)
      : files_(files), options_(&options), visit_(&visit), unread_(&unread), layout_(files) {}

  void read() {
    if (options_->render) {
      render();
    }
    for (const std::string& name : files_) {
      if (!layout_.was_rendered(name)) {
        unread_->files += read_file(name) ? 0U : 1U;
      }
    }
  }

 private:
  void note(const std::string& file, std::string message, bool is_error = false) {
    if (is_error) {
      unread_->errors.push_back(message);
    }
    unread_->not_judged.push_back({file, std::move(message)});
  }

  void note_file(const std::string& file, std::string_view why) {
    note(file, fmt::format("{}: {}", printable(file, std::string::npos), why));
  }

  /// What fails to render is read as it is, like any other file.
  void render() {
    Renderer renderer(options_->default_ns, *visit_,
                      [this](const Rejection& each) { reject(each); });
    for (const fs::path& chart : layout_.charts()) {
      try {
        renderer.render_chart(chart);
        layout_.mark_chart_rendered(chart);
      } catch (const RenderFailure& failure) {
        note_file(chart, failure.what());
      }
    }
    for (const fs::path& overlay : layout_.overlays()) {
      try {
        renderer.render_overlay(overlay);
        layout_.mark_overlay_rendered(overlay);
      } catch (const RenderFailure& failure) {
        note_file(overlay, failure.what());
      }
    }
  }

  [[nodiscard]] std::string advising_render(std::string_view what) const {
    return options_->render ? std::string(what) : fmt::format("{}; {}", what, use_render);
  }

  /// Why a file is no manifest, as far as its place in the folder tells; empty if it may be one.
  [[nodiscard]] std::string why_not_a_manifest(const ManifestFile& file) const {
    if (is_kustomization(file.name())) {
      return advising_render("this kustomization changes RBAC");
    }
    if (layout_.is_patch(file.name())) {
      return advising_render("this is a kustomize patch");
    }
    if (layout_.is_in_chart(file.name()) && mentions(file.name(), {"/templates/"}) &&
        mentions(file.text(), {"{{"})) {
      return advising_render("this is a Helm template");
    }
    return "";
  }

  /// The same for one of its objects.
  [[nodiscard]] std::string why_not_whole(const Manifest& manifest, bool has_actions) const {
    if (!is_role(manifest.kind) && !is_binding(manifest.kind)) {
      return "";
    }
    if (has_actions && has_quoted_actions(manifest)) {
      return "this is an unrendered template";
    }
    const auto is_resource = [&] { return layout_.is_resource(manifest.origin.file->name()); };
    if (looks_like_patch(manifest) && !is_resource()) {
      return fmt::format("this looks like a kustomize patch, not a whole {}", manifest.type);
    }
    if (leaves_namespace_open(manifest) && is_resource()) {
      return advising_render("this leaves a subject's namespace to kustomize");
    }
    return "";
  }

  /// Returns whether the file had a Kubernetes object.
  bool read_file(const std::string& name) {
    std::shared_ptr<ManifestFile> file;
    try {
      file = std::make_shared<ManifestFile>(options_->read(name));
    } catch (const InputError& error) {
      note(name, error.what());
      return false;
    }
    if (const std::string why = why_not_a_manifest(*file); !why.empty()) {
      if (seems_to_hold_rbac(file->text())) {
        note_file(name, why);
      }
      return false;
    }
    const bool has_actions = mentions(file->text(), {"{{", "{%"});
    try {
      return read_objects(file, has_actions);
    } catch (const InputError& error) {
      if (!seems_to_hold_rbac(file->text())) {
        return false;
      }
      const bool named_template = dynamic_cast<const yaml::Unrendered*>(&error) != nullptr;
      if (has_actions && !named_template) {
        note_file(name, "this is an unrendered template");
      } else {
        note(name, error.what(), !named_template);
      }
      return false;
    }
  }

  bool read_objects(const std::shared_ptr<ManifestFile>& file, bool has_actions) {
    bool found = false;
    const auto visit_whole = [&](const Manifest& manifest) {
      if (manifest.kind == Kind::Other && !manifest.is_object()) {
        return;
      }
      if (std::string why = why_not_whole(manifest, has_actions); !why.empty()) {
        reject({manifest, "", std::move(why), true});
        return;
      }
      (*visit_)(manifest);
      found = true;
    };
    read_manifests(file, options_->default_ns, visit_whole,
                   [this](const Rejection& each) { reject(each); });
    return found;
  }

  void reject(const Rejection& rejection) {
    const Manifest& manifest = rejection.manifest;
    // Such as a chart's values, with "kind: Role" among them.
    if (manifest.kind == Kind::Other && !manifest.json["apiVersion"] &&
        !manifest.json["metadata"]) {
      return;
    }
    const Location at = manifest.origin.locate(rejection.field);
    const bool substituted =
        !manifest.origin.rendered && yaml::has_template_action(at.file->line(at.first_line()));
    note(at.file->name(),
         substituted ? describe(at) + ": this is an unrendered template" : rejection.message(),
         !rejection.unrendered && !substituted);
  }

  std::span<const std::string> files_;
  const RepositoryOptions* options_;
  const ManifestVisitor* visit_;
  Unread* unread_;
  Layout layout_;
};

}  // namespace

Unread read_repository(std::span<const std::string> paths, const RepositoryOptions& options,
                       const ManifestVisitor& visit) {
  Unread unread;
  // Folders are read together, since an overlay in one may include a base in another.
  std::vector<std::string> found;
  const auto read_found = [&] {
    std::erase_if(found, [&](const std::string& file) {
      const std::string normal = fs::path(file).lexically_normal();
      return std::ranges::any_of(options.exclude, [&](const fs::path& pattern) {
        const fs::path wanted = pattern.lexically_normal();
        return glob_match(wanted.string(), normal) || glob_match((wanted / "*").string(), normal);
      });
    });
    FolderReader(found, options, visit, unread).read();
    found.clear();
  };
  for (const std::string& path : paths) {
    if (std::error_code unreadable; fs::is_directory(path, unreadable)) {
      std::ranges::move(list_documents(path), std::back_inserter(found));
    } else {
      read_found();
      read_manifests(std::make_shared<ManifestFile>(options.read(path)), options.default_ns, visit,
                     throw_rejection);
    }
  }
  read_found();
  return unread;
}

}  // namespace portcullis
