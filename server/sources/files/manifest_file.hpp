#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/yaml.hpp"
#include "sources/files/field_spans.hpp"

namespace portcullis {

/// A file of YAML or JSON documents, which can say where each of their fields is.
class ManifestFile {
 public:
  explicit ManifestFile(TextFile file) : file_(std::move(file)) {}
  ManifestFile(const ManifestFile&) = delete;
  ManifestFile& operator=(const ManifestFile&) = delete;
  ~ManifestFile() = default;

  [[nodiscard]] const TextFile& contents() const { return file_; }
  [[nodiscard]] const std::string& name() const { return file_.name; }
  [[nodiscard]] const std::string& text() const { return file_.text; }
  /// An edit would then be lost when the generator next runs.
  [[nodiscard]] bool is_generated();

  void each_document(const std::function<void(JsonDocument)>& visit);

  /// A document as JSON.
  struct Document {
    explicit Document(JsonDocument from_json) : parsed(std::move(from_json)) {}
    explicit Document(std::string converted)
        : text(std::move(converted)), parsed(text, max_nesting) {}

    /// On one line. Empty if the file was JSON already.
    std::string text;
    JsonDocument parsed;
  };
  /// The entries of a YAML document's `items`, each as JSON.
  using Items = std::vector<std::string>;
  /// The same, but a YAML List comes apart from its items, so that it is never one large tree.
  /// Nothing is visited unless the whole file parses.
  void each_split_document(const std::function<void(Document, Items)>& visit);

  /// The tree of the document with that number or, if `path` starts at one of its `items`, of that
  /// item, whose steps are then removed from `path`. It is valid until the next call.
  const yaml::Node& tree(std::size_t document, std::string_view& path);
  /// Where `path` is in the document, or else the nearest value that holds its place.
  [[nodiscard]] yaml::Span locate(std::size_t document, std::string_view path);

  /// Lines and columns count from 1, and columns count characters.
  [[nodiscard]] int line_at(std::size_t offset);
  [[nodiscard]] int column_at(std::size_t offset);
  /// Without its line break; empty past the end.
  [[nodiscard]] std::string_view line(int number);
  [[nodiscard]] yaml::Span span_of(std::string_view part) const;

 private:
  /// A document or an item. Its text is parsed again for what `fields` cannot tell.
  struct Piece {
    yaml::Span span;
    FieldSpans fields{};
    /// Kept only if it has aliases, whose anchors may be outside the span.
    std::unique_ptr<const yaml::Node> tree{};
  };
  struct Outline {
    Piece whole;
    std::vector<Piece> items;
  };
  using Visit = std::function<void(const yaml::Node&)>;

  bool each_json_document(const std::function<void(JsonDocument)>& visit);
  void outline(std::string_view part, const Visit& on_document, const Visit& on_item);
  void outline_on_demand();
  const Piece& piece_at(std::size_t document, std::string_view& path);
  const yaml::Node& tree_of(const Piece& piece);
  yaml::Node parse_again(yaml::Span span);
  const std::vector<std::uint32_t>& line_starts();

  TextFile file_;
  /// Empty if the file is YAML.
  std::vector<std::string_view> json_documents_;
  std::deque<Outline> outlines_;
  std::vector<std::uint32_t> line_starts_;
  const Piece* parsed_piece_ = nullptr;
  yaml::Node parsed_;
  std::optional<bool> is_generated_;
};

}  // namespace portcullis
