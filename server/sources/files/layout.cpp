#include "sources/files/layout.hpp"

#include "sources/files/manifest_file.hpp"

namespace portcullis {
namespace {

namespace fs = std::filesystem;

fs::path normal(const fs::path& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

bool is_beneath(const fs::path& path, const std::set<fs::path>& folders) {
  for (fs::path above = folders.empty() ? fs::path() : normal(path); above.has_relative_path();) {
    above = above.parent_path();
    if (folders.contains(above)) {
      return true;
    }
  }
  return false;
}

/// Empty if the file is broken. The tool that reads it will say so, in its own words.
JsonDocument read_settings(const fs::path& file) {
  JsonDocument settings;
  try {
    ManifestFile(read_text(file)).each_document([&](JsonDocument read) {
      settings = std::move(read);
    });
  } catch (const InputError&) {
    return {};
  }
  return settings;
}

}  // namespace

Layout::Layout(std::span<const std::string> files) {
  for (const fs::path file : files) {
    if (file.filename() == "Chart.yaml") {
      chart_folders_.insert(normal(file.parent_path()));
      if (read_settings(file).root()["type"].text() != "library") {
        charts_.push_back(file.parent_path());
      }
    } else if (is_kustomization(file)) {
      add_kustomization(file);
    }
  }
  std::erase_if(charts_, [&](const fs::path& chart) {
    const fs::path above = normal(chart).parent_path();
    return above.filename() == "charts" && chart_folders_.contains(above.parent_path());
  });
}

void Layout::add_kustomization(const fs::path& file) {
  const JsonDocument document = read_settings(file);
  const Json settings = document.root();
  Kustomization& added = kustomizations_[normal(file.parent_path())];
  added = {file.parent_path(), settings["kind"].text() == "Component", Paths{normal(file)}};
  const auto collect = [&](std::initializer_list<std::string_view> lists, Paths& into) {
    for (const std::string_view list : lists) {
      for (const Json entry : settings[list].items()) {
        if (const auto path = (entry["path"] ? entry["path"] : entry).text(); !path.empty()) {
          added.inputs.insert(*into.insert(normal(added.folder / path)).first);
        }
      }
    }
  };
  collect({"resources", "bases", "components"}, resources_);
  collect({"patches", "patchesStrategicMerge", "patchesJson6902", "configurations", "transformers",
           "replacements"},
          patches_);
}

std::vector<fs::path> Layout::overlays() const {
  std::vector<fs::path> folders;
  for (const auto& [key, kustomization] : kustomizations_) {
    if (!kustomization.is_component && !resources_.contains(key) && !patches_.contains(key)) {
      folders.push_back(kustomization.folder);
    }
  }
  return folders;
}

bool Layout::is_in_chart(const fs::path& file) const { return is_beneath(file, chart_folders_); }

bool Layout::is_patch(const fs::path& file) const {
  return !patches_.empty() && patches_.contains(normal(file)) && !is_resource(file);
}

bool Layout::is_resource(const fs::path& file) const { return resources_.contains(normal(file)); }

void Layout::mark_chart_rendered(const fs::path& folder) {
  for (const char* const part : {"templates", "crds", "charts"}) {
    rendered_charts_.insert(normal(folder / part));
  }
}

void Layout::mark_overlay_rendered(const fs::path& folder) {
  const auto found = kustomizations_.find(normal(folder));
  if (found == kustomizations_.end()) {
    return;
  }
  for (const fs::path& input : found->second.inputs) {
    if (rendered_inputs_.insert(input).second) {
      mark_overlay_rendered(input);
    }
  }
}

bool Layout::was_rendered(const fs::path& file) const {
  return is_beneath(file, rendered_charts_) ||
         (!rendered_inputs_.empty() && rendered_inputs_.contains(normal(file)));
}

bool is_kustomization(const fs::path& file) {
  return file.filename() == "kustomization.yaml" || file.filename() == "kustomization.yml";
}

}  // namespace portcullis
