#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sources/files/manifests.hpp"

namespace portcullis {

/// Something to say about a file. The message starts with the file's name.
struct FileNote {
  std::string file;
  std::string message;
};

/// What was left unread in the folders.
struct Unread {
  /// Templates, patches, and files that are unrelated or do not parse.
  std::size_t files = 0;
  /// Those, and single objects, that seem to hold something that a policy would judge.
  std::vector<FileNote> not_judged;
  /// The messages of those among `not_judged` that are broken, and not merely unrendered.
  std::vector<std::string> errors;
};

struct RepositoryOptions {
  std::string default_ns = "default";
  /// Whether to run `helm template` and `kubectl kustomize` on the charts and overlays.
  bool render = false;
  /// Patterns for paths to leave out of folders.
  std::vector<std::string> exclude{};
  std::function<TextFile(const std::string&)> read = read_text;
};

/// Like `read_manifests`, but a folder may be a source repository, where most files are not
/// manifests. A file that is named in `paths` must still be sound.
Unread read_repository(std::span<const std::string> paths, const RepositoryOptions& options,
                       const ManifestVisitor& visit);

}  // namespace portcullis
