#pragma once

#include <memory>
#include <string>

#include "sources/files/manifest_file.hpp"

namespace portcullis {

/// Some text in a file.
struct Location {
  std::shared_ptr<ManifestFile> file{};
  yaml::Span span{};

  explicit operator bool() const { return file != nullptr; }
  [[nodiscard]] int first_line() const { return file->line_at(span.begin); }
  [[nodiscard]] int last_line() const { return file->line_at(span.end); }
};

/// "role.yaml:7", safe to print.
std::string describe(const Location& location);

/// Where an object was written.
struct Origin {
  std::shared_ptr<ManifestFile> file{};
  std::size_t document = 0;
  /// The object's place in the document, such as "items[3]".
  std::string path{};
  /// A tool made the object from this text, so the two may differ.
  bool rendered = false;
  /// Set if `file` is only a tool's output: the template that people edit.
  std::shared_ptr<ManifestFile> template_file{};

  /// The place of one of the object's fields, such as "rules[2]", in a file that people edit.
  [[nodiscard]] Location locate(std::string_view field) const;
  /// The origin of a value within the object.
  [[nodiscard]] Origin within(std::string_view field) const;
};

}  // namespace portcullis
