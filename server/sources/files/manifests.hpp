#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "portcullis/objects.hpp"
#include "sources/files/origin.hpp"

namespace portcullis {

/// One object from a file. Lists and OpenShift Templates are unpacked, and a
/// ClusterServiceVersion's permissions become the roles and bindings that OLM would make of them.
struct Manifest {
  Json json;
  /// `json` as text, if the reader had that at hand.
  std::string_view converted;
  std::shared_ptr<const ManifestFile::Document> owner;
  Kind kind = Kind::Other;
  /// The kind as written, or as its list implies.
  std::string type;
  /// For an object that has none of its own.
  std::string fallback_ns;
  std::string fallback_name;
  Origin origin;

  [[nodiscard]] ObjectRef fallback() const { return {kind, fallback_ns, fallback_name}; }
  /// As JSON on one line, with no spare capacity.
  [[nodiscard]] std::string compact_text() const;
  /// False for YAML or JSON that has nothing to do with Kubernetes.
  [[nodiscard]] bool is_object() const {
    return !type.empty() && (json["apiVersion"] || json["metadata"]);
  }
};

using ManifestVisitor = std::function<void(const Manifest&)>;

/// An object that could not be read, or that its visitor refused with an InputError.
struct Rejection {
  const Manifest& manifest;
  std::string field;
  std::string problem;
  /// The object is not wrong, but another tool has to complete it first.
  bool unrendered = false;

  /// The problem, after its file and line.
  [[nodiscard]] std::string message() const;
};

using RejectionVisitor = std::function<void(const Rejection&)>;

/// Visits each object of one file, and returns how many documents it has. Throws InputError, before
/// any visit, if the file does not parse.
std::size_t read_manifests(std::shared_ptr<ManifestFile> file, const std::string& default_ns,
                           const ManifestVisitor& visit, const RejectionVisitor& reject);

/// Throws an InputError that names the file and line.
[[noreturn]] void throw_rejection(const Rejection& rejection);

/// Reads files, folders and "-", all of which must be sound. An InputError, from here or from
/// `visit`, names the file and line. Returns how many documents there were.
std::size_t read_manifests(std::span<const std::string> paths, const std::string& default_ns,
                           const ManifestVisitor& visit);

}  // namespace portcullis
