#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/yaml.hpp"
#include "portcullis/objects.hpp"

namespace portcullis {

struct Lines {
  int first = 0;
  int last = 0;
};

/// A file of YAML or JSON documents.
class ManifestFile {
 public:
  explicit ManifestFile(TextFile file) : file_(std::move(file)) {}
  ManifestFile(const ManifestFile&) = delete;
  ManifestFile& operator=(const ManifestFile&) = delete;
  ~ManifestFile() = default;

  [[nodiscard]] const std::string& name() const { return file_.name; }

  void each_document(const std::function<void(JsonDocument)>& visit);

  /// Where `path` is in the document with that number.
  [[nodiscard]] Lines locate(std::size_t document, std::string_view path);
  /// Counted from 1.
  [[nodiscard]] std::string_view line(int number);

 private:
  bool each_json_document(const std::function<void(JsonDocument)>& visit);
  void index_lines();
  const yaml::Node& tree(std::size_t document);

  TextFile file_;
  /// Empty if the file is YAML.
  std::vector<std::string_view> json_documents_;
  std::vector<std::string_view> lines_;
  /// Many times the size of their text, so those of a large file are parsed again if needed.
  std::vector<yaml::Node> trees_;
};

/// One object from a file. Lists are unpacked, and a ClusterServiceVersion's permissions become
/// the roles and bindings that OLM would make of them.
struct Manifest {
  Json json;
  std::shared_ptr<const JsonDocument> owner;
  Kind kind = Kind::Other;
  /// The kind as written, or as its list implies.
  std::string type;
  /// For an object that has none of its own.
  std::string fallback_ns;
  std::string fallback_name;

  std::shared_ptr<ManifestFile> file;
  std::size_t document = 0;
  std::string path;

  [[nodiscard]] ObjectRef fallback() const { return {kind, fallback_ns, fallback_name}; }
  [[nodiscard]] Lines locate(std::string_view field) const;
};

/// Reads files, folders and "-". An InputError, from here or from `visit`, names the file and line.
/// Returns how many documents there were.
std::size_t read_manifests(std::span<const std::string> paths, const std::string& default_ns,
                           const std::function<void(const Manifest&)>& visit);

}  // namespace portcullis
