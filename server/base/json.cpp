#include "portcullis/json.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_document.hpp"
#include "base/json_element.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

namespace dom = simdjson::dom;

static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

/// Returns false, and leaves `value` alone, if `json` has another type.
template <typename T>
bool read(Json json, T& value) {
  return !is_missing(json) && to_element(json).get(value) == simdjson::SUCCESS;
}

template <typename T>
T value_or_empty(Json json) {
  T value{};
  read(json, value);
  return value;
}

auto sorted_members(Json object) {
  auto members = object.members();
  std::erase_if(members, [](const auto& member) { return !member.second; });
  std::ranges::stable_sort(members, {}, [](const auto& member) { return member.first; });
  return members;
}

using Pairs = std::vector<std::pair<Json, Json>>;

/// Compares two values but for their children, which it adds to `pending`.
bool match_level(Json left, Json right, Pairs& pending) {
  if (left.type() != right.type()) {
    return false;
  }
  const auto defer = [&](Json one, Json other) {
    pending.emplace_back(one, other);
    return true;
  };
  switch (left.type()) {
    case Json::Type::String:
      return left.text() == right.text();
    case Json::Type::Array:
      return std::ranges::equal(left.items(), right.items(), defer);
    case Json::Type::Object:
      return std::ranges::equal(
          sorted_members(left), sorted_members(right), [&](const auto& one, const auto& other) {
            return one.first == other.first && defer(one.second, other.second);
          });
    default:
      return left.serialize() == right.serialize();
  }
}

std::string_view explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "it is empty";
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::UNCLOSED_STRING:
      return "it ends inside a string, so it may be truncated";
    case simdjson::TAPE_ERROR:
      return "it is truncated, or a brace, bracket, comma or key is out of place";
    default:
      return simdjson::error_message(error);
  }
}

}  // namespace

Json::Type Json::type() const {
  if (is_missing(*this)) {
    return Type::Null;
  }
  if (deferred_source(*this) != nullptr) {
    return Type::Object;
  }
  switch (to_element(*this).type()) {
    case dom::element_type::ARRAY:
      return Type::Array;
    case dom::element_type::OBJECT:
      return Type::Object;
    case dom::element_type::STRING:
      return Type::String;
    case dom::element_type::BOOL:
      return Type::Boolean;
    case dom::element_type::NULL_VALUE:
      return Type::Null;
    default:
      return Type::Number;
  }
}

Json Json::operator[](std::string_view key) const {
  Json found;
  if (dom::object members; read(*this, members)) {
    // Of repeated keys the last counts, as it does in the API server.
    for (const auto [name, value] : members) {
      if (name == key) {
        found = to_json(value);
      }
    }
  }
  return found;
}

Json Json::at(std::string_view dotted_path) const {
  Json found = *this;
  while (!dotted_path.empty()) {
    found = found[take_until(dotted_path, '.')];
  }
  return found;
}

std::string_view Json::text() const { return value_or_empty<std::string_view>(*this); }

std::int64_t Json::integer() const { return value_or_empty<std::int64_t>(*this); }

bool Json::is_true() const { return value_or_empty<bool>(*this); }

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (dom::array array; read(*this, array)) {
    items.reserve(array.size());
    for (const dom::element item : array) {
      items.push_back(to_json(item));
    }
  }
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  std::vector<std::pair<std::string_view, Json>> members;
  if (dom::object object; read(*this, object)) {
    members.reserve(object.size());
    for (const auto [name, value] : object) {
      members.emplace_back(name, to_json(value));
    }
  }
  return members;
}

std::string Json::serialize() const {
  return *this ? simdjson::to_string(to_element(*this)) : "null";
}

bool operator==(const Json& left, const Json& right) {
  // Without recursion, since a document may be deeper than a thread's stack.
  Pairs pending;
  bool equal = match_level(left, right, pending);
  while (equal && !pending.empty()) {
    const auto [one, other] = pending.back();
    pending.pop_back();
    equal = match_level(one, other, pending);
  }
  return equal;
}

struct JsonDocument::Storage {
  dom::document document;
};

JsonDocument::JsonDocument() : storage_(std::make_unique<Storage>()) {}
JsonDocument::JsonDocument(const std::string& text, std::size_t max_depth) : JsonDocument() {
  // Enough for a watch event or a manifest, and too little for the page of a list.
  parse(text, max_depth, std::size_t{16} * 1024);
}
JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument& JsonDocument::operator=(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

Json JsonDocument::parse(const std::string& text, std::size_t max_depth) {
  return parse(text, max_depth, std::size_t{256} * 1024);
}

Json JsonDocument::parse(const std::string& text, std::size_t max_depth,
                         std::size_t reused_capacity) {
  static thread_local dom::parser reused;
  dom::parser single_use;
  dom::parser& parser = text.size() <= reused_capacity ? reused : single_use;

  root_ = {};
  simdjson::error_code error = simdjson::SUCCESS;
  if (parser.max_depth() != max_depth || parser.capacity() < text.size()) {
    error = parser.allocate(text.size(), max_depth);
  }
  dom::element root;
  if (error == simdjson::SUCCESS) {
    error = parser.parse_into_document(storage_->document, text).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) {
    throw InputError(fmt::format("the JSON is nested too deeply: the limit is {}", max_depth));
  }
  if (error != simdjson::SUCCESS) {
    throw InputError(fmt::format("not valid JSON: {}", explain(error)));
  }
  root_ = to_json(root);
  return root_;
}

Json DeferredJson::view() const {
  return std::bit_cast<Json>(JsonHandle{this, JsonHandle::deferred});
}

std::vector<std::string_view> split_json_stream(const std::string& text) {
  if (!trim(text).starts_with('{')) {
    return {};
  }
  const simdjson::padded_string padded(text);
  dom::parser parser;
  dom::document_stream stream;
  if (parser.parse_many(padded, padded.size() + 1).get(stream) != simdjson::SUCCESS) {
    return {};
  }
  std::vector<std::string_view> documents;
  for (auto at = stream.begin(); at != stream.end(); ++at) {
    if ((*at).error() != simdjson::SUCCESS) {
      return {};
    }
    documents.push_back(std::string_view(text).substr(at.current_index(), at.source().size()));
  }
  return stream.truncated_bytes() == 0 ? documents : std::vector<std::string_view>();
}

}  // namespace portcullis
