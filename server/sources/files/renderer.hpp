#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sources/files/manifests.hpp"

namespace portcullis {

/// The tool ran, and refused the chart or overlay. The message has its words.
struct RenderFailure : InputError {
  using InputError::InputError;
};

/// Runs `helm template` and `kubectl kustomize`, and traces each object back to its source file.
class Renderer {
 public:
  Renderer(std::string default_ns, ManifestVisitor visit, RejectionVisitor reject);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  /// These throw RenderFailure before any visit, or InputError if the tool cannot be started.
  void render_chart(const std::filesystem::path& folder);
  void render_overlay(const std::filesystem::path& folder);

 private:
  struct SourceObject {
    Kind kind;
    std::string name;
    Origin origin;
  };
  using Trace = std::function<void(Manifest&)>;

  [[nodiscard]] std::string run(std::vector<std::string> command) const;
  void read_output(const std::filesystem::path& folder, std::string output, const Trace& trace);
  std::shared_ptr<ManifestFile> source_file(const std::filesystem::path& path);
  const std::vector<SourceObject>& source_objects(const std::filesystem::path& path);

  std::string default_ns_;
  ManifestVisitor visit_;
  RejectionVisitor reject_;
  std::filesystem::path scratch_;
  std::map<std::filesystem::path, std::shared_ptr<ManifestFile>> files_;
  std::map<std::filesystem::path, std::vector<SourceObject>> objects_;
};

}  // namespace portcullis
