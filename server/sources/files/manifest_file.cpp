#include "sources/files/manifest_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <utility>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// The second would silently replace the first, here and in kubectl.
void reject_joined_objects(const yaml::Node& document) {
  const yaml::Node* const kind = document.find("kind");
  const yaml::Node* const metadata = document.find("metadata");
  if (kind != nullptr && metadata != nullptr && kind->repeats_key && metadata->repeats_key) {
    throw InputError(fmt::format("{}:{}: a second object starts here, with no --- before it",
                                 printable(kind->file), kind->line));
  }
}

const yaml::Node* find_contested(const yaml::Node& node) {
  const yaml::Node* found = node.contested ? &node : nullptr;
  for (auto child = node.children.begin();
       found == nullptr && node.holds_shared && child != node.children.end(); ++child) {
    found = find_contested(*child);
  }
  return found;
}

/// Which value reaches the cluster depends on the tool that applies the file, so neither can be
/// judged. YAML that is no Kubernetes object may merge as it likes.
void reject_contested_keys(const yaml::Node& tree) {
  const yaml::Node* const member = find_contested(tree);
  if (member != nullptr && (tree.find("kind") != nullptr || tree.find("metadata") != nullptr)) {
    throw InputError(fmt::format(
        "{}:{}: a later merge key (<<) sets {} again, and kubectl and kustomize differ on which "
        "value counts; write one merge key, before the other keys",
        printable(member->file), member->line, quote(member->key)));
  }
}

void shift(yaml::Node& node, std::uint32_t by) {
  node.span = {node.span.begin + by, node.span.end + by};
  if (node.key_span.end != 0) {
    node.key_span = {node.key_span.begin + by, node.key_span.end + by};
  }
  for (yaml::Node& child : node.children) {
    shift(child, by);
  }
}

/// The number in a path that starts with "items[3]", which is then removed from it.
std::optional<std::size_t> take_item(std::string_view& path, std::size_t count) {
  constexpr std::string_view start = "items[";
  const std::string_view steps = path.substr(std::min(path.find_first_not_of('.'), path.size()));
  if (!steps.starts_with(start)) {
    return std::nullopt;
  }
  std::size_t index = count;
  const char* const end = std::from_chars(steps.begin() + start.size(), steps.end(), index).ptr;
  if (index >= count) {
    return std::nullopt;
  }
  path = {end, steps.end()};
  return index;
}

bool has_generators_mark(const ManifestFile& file) {
  const std::filesystem::path path = file.name();
  // controller-gen leaves no mark in its output, but Kubebuilder's projects keep it in one place.
  if (std::error_code ignored;
      path.filename() == "role.yaml" &&
      std::filesystem::exists(path.parent_path() / "../../PROJECT", ignored)) {
    return true;
  }
  const std::string_view text = file.text();
  for (std::string_view rest = text; !rest.empty();) {
    const std::string line = lowercase(trim(take_until(rest, '\n')));
    if (!line.empty() && !line.starts_with('#') && line != "---") {
      break;
    }
    if (line.find("do not edit") != std::string::npos || line.starts_with("# code generated") ||
        (line.starts_with("# source: ") && line.find("/templates/") != std::string::npos)) {
      return true;
    }
  }
  return text.find("operators.operatorframework.io/builder") != std::string_view::npos;
}

}  // namespace

bool ManifestFile::is_generated() {
  if (!is_generated_) {
    is_generated_ = has_generators_mark(*this);
  }
  return *is_generated_;
}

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
  if (!each_json_document(visit)) {
    yaml::parse(file_.text, file_.name, [&](const yaml::Node& tree) {
      reject_joined_objects(tree);
      visit(JsonDocument(yaml::to_json(tree), max_nesting));
    });
  }
}

void ManifestFile::each_split_document(const std::function<void(Document, Items)>& visit) {
  if (each_json_document([&](JsonDocument parsed) { visit(Document(std::move(parsed)), {}); })) {
    return;
  }
  std::deque<std::pair<std::string, Items>> documents;
  Items items;
  outlines_.clear();
  parsed_piece_ = nullptr;
  outline(
      file_.text,
      [&](const yaml::Node& tree) {
        reject_joined_objects(tree);
        reject_contested_keys(tree);
        documents.emplace_back(yaml::to_json(tree), std::exchange(items, {}));
      },
      [&](const yaml::Node& item) {
        reject_contested_keys(item);
        items.push_back(yaml::to_json(item));
      });
  for (; !documents.empty(); documents.pop_front()) {
    auto& [json, its_items] = documents.front();
    visit(Document(std::move(json)), std::move(its_items));
  }
}

void ManifestFile::outline(std::string_view part, const Visit& on_document, const Visit& on_item) {
  const std::uint32_t start = span_of(part).begin;
  const auto to_piece = [&](yaml::Node tree) {
    Piece piece{{start + tree.span.begin, start + tree.span.end}};
    if (start != 0) {
      shift(tree, start);
    }
    if (tree.holds_shared) {
      piece.tree = std::make_unique<const yaml::Node>(std::move(tree));
    } else {
      piece.fields = FieldSpans(tree);
    }
    return piece;
  };
  std::vector<Piece> items;
  yaml::parse(
      part, file_.name,
      [&](yaml::Node document) {
        on_document(document);
        Piece whole = to_piece(std::move(document));
        outlines_.push_back({std::move(whole), std::exchange(items, {})});
      },
      [&](yaml::Node item) {
        on_item(item);
        items.push_back(to_piece(std::move(item)));
      });
}

void ManifestFile::outline_on_demand() {
  // JSON is near enough to YAML for this. Where it is not, the document's start has to serve.
  const auto outline_part = [this](std::string_view part) {
    const auto ignore = [](const yaml::Node& /*tree*/) {};
    try {
      outline(part, ignore, ignore);
    } catch (const InputError&) {
      const std::uint32_t start = span_of(trim(part)).begin;
      outlines_.push_back({Piece{{start, start}}, {}});
    }
  };
  if (json_documents_.empty()) {
    outline_part(file_.text);
  }
  std::ranges::for_each(json_documents_, outline_part);
}

yaml::Node ManifestFile::parse_again(yaml::Span span) {
  const std::string_view text =
      std::string_view(file_.text).substr(span.begin, span.end - span.begin);
  // Indentation counts, unless the value is in braces.
  const auto indent =
      text.starts_with('{') ? 0U : static_cast<std::uint32_t>(column_at(span.begin) - 1);
  yaml::Node tree{.span = span};
  try {
    yaml::parse(std::string(indent, ' ').append(text), file_.name, [&](yaml::Node read) {
      tree = std::move(read);
      shift(tree, span.begin - indent);
    });
  } catch (const InputError&) {
    return {.span = span};  // It relies on a directive, such as %TAG.
  }
  return tree;
}

const ManifestFile::Piece& ManifestFile::piece_at(std::size_t document, std::string_view& path) {
  if (outlines_.empty()) {
    outline_on_demand();
  }
  const Outline& found = outlines_.at(std::min(document, outlines_.size() - 1));
  const auto item = take_item(path, found.items.size());
  return item ? found.items[*item] : found.whole;
}

const yaml::Node& ManifestFile::tree_of(const Piece& piece) {
  if (piece.tree) {
    return *piece.tree;
  }
  if (std::exchange(parsed_piece_, &piece) != &piece) {
    parsed_ = parse_again(piece.span);
  }
  return parsed_;
}

const yaml::Node& ManifestFile::tree(std::size_t document, std::string_view& path) {
  return tree_of(piece_at(document, path));
}

yaml::Span ManifestFile::locate(std::size_t document, std::string_view path) {
  const Piece& piece = piece_at(document, path);
  const auto known = piece.fields.find(path, file_.text);
  yaml::Span span = known ? *known : tree_of(piece).nearest_to(path).whole_span();
  // A block scalar ends with the line breaks after it.
  while (span.end > span.begin && trim({&file_.text[span.end - 1], 1}).empty()) {
    --span.end;
  }
  return span;
}

const std::vector<std::uint32_t>& ManifestFile::line_starts() {
  const std::string& text = file_.text;
  if (line_starts_.empty()) {
    line_starts_.push_back(0);
    for (std::uint32_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
        line_starts_.push_back(i + 1);
      }
    }
  }
  return line_starts_;
}

int ManifestFile::line_at(std::size_t offset) {
  const auto& starts = line_starts();
  return static_cast<int>(std::ranges::upper_bound(starts, offset) - starts.begin());
}

int ManifestFile::column_at(std::size_t offset) {
  const std::size_t start = line_starts()[static_cast<std::size_t>(line_at(offset)) - 1];
  const std::string_view before = std::string_view(file_.text).substr(start, offset - start);
  return static_cast<int>(std::ssize(before) - std::ranges::count_if(before, continues_character)) +
         1;
}

std::string_view ManifestFile::line(int number) {
  const auto& starts = line_starts();
  const auto index = static_cast<std::size_t>(number) - 1;
  const auto start_of = [&](std::size_t i) {
    return i < starts.size() ? starts[i] : text().size();
  };
  const std::string_view line =
      std::string_view(text()).substr(start_of(index), start_of(index + 1) - start_of(index));
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

yaml::Span ManifestFile::span_of(std::string_view part) const {
  const auto begin = static_cast<std::uint32_t>(part.data() - file_.text.data());
  return {begin, begin + static_cast<std::uint32_t>(part.size())};
}

}  // namespace portcullis
