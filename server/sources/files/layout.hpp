#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace portcullis {

/// What the Helm charts and kustomizations among a folder's files make of the other files.
class Layout {
 public:
  explicit Layout(std::span<const std::string> files);

  /// The folders of the charts that can be installed: neither libraries nor subcharts.
  [[nodiscard]] const std::vector<std::filesystem::path>& charts() const { return charts_; }
  /// The folders of the kustomizations that no other one includes.
  [[nodiscard]] std::vector<std::filesystem::path> overlays() const;

  [[nodiscard]] bool is_in_chart(const std::filesystem::path& file) const;
  [[nodiscard]] bool is_patch(const std::filesystem::path& file) const;
  /// A kustomization lists it as a whole object.
  [[nodiscard]] bool is_resource(const std::filesystem::path& file) const;

  /// Records that the chart or overlay in this folder was rendered, with all that it includes.
  void mark_chart_rendered(const std::filesystem::path& folder);
  void mark_overlay_rendered(const std::filesystem::path& folder);
  [[nodiscard]] bool was_rendered(const std::filesystem::path& file) const;

 private:
  using Paths = std::set<std::filesystem::path>;
  struct Kustomization {
    std::filesystem::path folder;
    bool is_component = false;
    /// Its own file, and the files and folders that it names.
    Paths inputs{};
  };

  void add_kustomization(const std::filesystem::path& file);

  std::vector<std::filesystem::path> charts_;
  // These hold absolute paths.
  std::map<std::filesystem::path, Kustomization> kustomizations_;
  Paths chart_folders_;
  Paths patches_;
  Paths resources_;
  Paths rendered_charts_;
  Paths rendered_inputs_;
};

bool is_kustomization(const std::filesystem::path& file);

}  // namespace portcullis
